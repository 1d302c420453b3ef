/* Two-phase commit with a bug: to save latency, the coordinator announces its decision first and
 * logs it afterwards. If it crashes half-way through, it finds an empty log and presumes abort,
 * although one participant has already committed. */

#define LOG_AFTER_SENDING
#include "two_phase_commit.pml"
