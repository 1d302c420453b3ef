/* Leader election in Raft (Ongaro and Ousterhout, 2014), without the log.
 *
 * Time is cut into numbered terms. A server whose timer fires starts a new term and asks the others
 * for their votes. Each server votes once in a term, so at most one can gather a majority.
 *
 * Timers fire at any moment, and a message may wait for any time. A split vote can repeat for ever,
 * so Raft promises a leader only with some probability, and the model claims only safety. */

#ifndef SERVERS
#define SERVERS 3
#endif
#ifndef TERMS
#define TERMS 2
#endif

mtype = { follower, candidate, leader };
mtype:message = { request, vote };

/* Kind, sender and term. In a term, a server gets at most a request and a vote from each peer. */
chan inbox[SERVERS] = [2 * (SERVERS - 1) * TERMS] of { mtype:message, byte, byte };

/* Only the properties read these. */
byte leaders[TERMS + 1];
bool split_brain;

active [SERVERS] proctype Server() {
    mtype role = follower;
    byte term, votes;
    bool voted;  /* in this term */

    mtype:message kind;
    byte peer, peer_term;

    /* A server handles one event at a time and shares nothing, so each handler can be atomic.
     * That hides no behaviour, and saves most of the states. */
end:
    do
    :: atomic {
           role != leader && term < TERMS ->  /* the election timer fires */
           term++;
           role = candidate;
           voted = true;
           votes = 1;
           for (peer : 0 .. SERVERS - 1) {
               if
               :: peer != _pid -> inbox[peer]!request, _pid, term
               :: else
               fi
           }
           peer = 0
       }
    :: atomic {
           inbox[_pid]?kind, peer, peer_term ->
           if
           :: peer_term > term ->  /* any news of a later term ends this one */
              term = peer_term;
              role = follower;
              voted = false;
              votes = 0
           :: else
           fi;
           if
           :: kind == request && peer_term == term && !voted ->
              voted = true;
              inbox[peer]!vote, _pid, term
#ifdef COUNT_STALE_VOTES
           :: kind == vote && role == candidate ->
#else
           :: kind == vote && role == candidate && peer_term == term ->
#endif
              votes++;
              if
              :: 2 * votes > SERVERS ->
                 role = leader;
                 leaders[term]++;
                 split_brain = split_brain || leaders[term] > 1
              :: else
              fi
           :: else  /* a refusal changes nothing that matters here, so none is sent */
           fi;
           kind = 0; peer = 0; peer_term = 0  /* or states would differ by a message long gone */
       }
    od
}

/* Two servers may both think that they lead, but never in the same term. */
ltl one_leader_a_term { [] !split_brain }
