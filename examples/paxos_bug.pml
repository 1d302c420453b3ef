/* Paxos with a bug: an acceptor compares a proposal with the last ballot that it accepted, and not
 * with the last that it promised. So it breaks its promise: an old proposal can still gain a
 * majority after a newer proposer was told that nothing had been accepted, and two values are chosen. */

#define IGNORE_PROMISE
#include "paxos.pml"
