/* Raft's leader election with a bug: a candidate counts a vote without looking at its term.
 * A vote that was delayed from an earlier election then helps to win a later one, in which the
 * same voter has backed someone else, and one term has two leaders. */

#define COUNT_STALE_VOTES
#include "raft_election.pml"
