/* A futex mutex with a bug: a thread that has been woken tries the fast path again, and so takes
 * the lock as if nobody else were asleep. Its unlock then skips the call to the kernel, and the
 * remaining sleeper is never woken. It takes three threads. */

#define RETRY_FAST_PATH
#include "futex.pml"
