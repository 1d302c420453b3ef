/* Single-decree Paxos (Lamport, "Paxos Made Simple", 2001): agreement on one value.
 *
 * A proposer first gets a majority of acceptors to promise that they will ignore lower ballots.
 * It then asks them to accept a value: that of the highest ballot which any of them has accepted,
 * or else its own. A value is chosen once a majority has accepted it in one ballot.
 *
 * Each proposer has one ballot, and would like its ballot's number to be the value. A proposer
 * that tries again is just one more proposer. Acceptors take their messages in any order. Loss and
 * crashes need no code, since for safety they look like a message that has not yet arrived. */

#ifndef ACCEPTORS
#define ACCEPTORS 3
#endif
#ifndef PROPOSERS
#define PROPOSERS 2
#endif
#define MAJORITY (ACCEPTORS / 2 + 1)

/* Sorted sends (!!) keep one order in a channel, so the order of arrival makes no new states. */
chan prepares[ACCEPTORS] = [PROPOSERS] of { byte };        /* ballot */
chan proposals[ACCEPTORS] = [PROPOSERS] of { byte, byte }; /* ballot, value */
chan promises[PROPOSERS] = [ACCEPTORS] of { byte, byte };  /* last accepted ballot, its value */

/* The learner, who sees every acceptance at once. Zero is no value. */
byte acceptances[PROPOSERS];
byte chosen;

inline learn(ballot, value) {
    acceptances[ballot - 1]++;
    if
    :: acceptances[ballot - 1] == MAJORITY ->
       assert(chosen == 0 || chosen == value);  /* agreement */
       chosen = value
    :: else
    fi
}

active [PROPOSERS] proctype Proposer() {
    byte ballot = _pid + 1, value = _pid + 1;
    byte count, highest, their_ballot, their_value, i;

    atomic {
        for (i : 0 .. ACCEPTORS - 1) { prepares[i]!!ballot }
    }
    /* A proposer that is outbid waits here for ever, which is no deadlock. */
end:
    do
    :: atomic {
           promises[_pid]?their_ballot, their_value ->
           if
           :: their_ballot > highest -> highest = their_ballot; value = their_value
           :: else
           fi;
           their_ballot = 0; their_value = 0;
           count++;
           if
           :: count == MAJORITY -> break
           :: else
           fi
       }
    od;
    atomic {
        for (i : 0 .. ACCEPTORS - 1) { proposals[i]!!ballot, value }
    }
}

active [ACCEPTORS] proctype Acceptor() {
    byte me = _pid - PROPOSERS;
    byte promised, accepted_ballot, accepted_value;
    byte ballot, value;

end:
    do
    :: atomic {
           nempty(prepares[me]) || nempty(proposals[me]) ->
           /* Picks any ballot that has a message waiting: ?? takes a match from anywhere. */
           select(ballot : 1 .. PROPOSERS);
           if
           :: prepares[me]??[eval(ballot)] ->
              prepares[me]??eval(ballot);
              if
              :: ballot > promised ->
                 promised = ballot;
                 promises[ballot - 1]!accepted_ballot, accepted_value
              :: else
              fi
           :: proposals[me]??[eval(ballot), _] ->
              proposals[me]??eval(ballot), value;
              if
#ifdef IGNORE_PROMISE
              :: ballot >= accepted_ballot ->
#else
              :: ballot >= promised ->
#endif
                 promised = ballot;
                 accepted_ballot = ballot;
                 accepted_value = value;
                 learn(ballot, value)
              :: else
              fi
           :: else
           fi;
           ballot = 0; value = 0
       }
    od
}

/* Agreement again, in the words of a client: once the first proposer's value is chosen, it stays. */
ltl stability { [] (chosen == 1 -> [] (chosen == 1)) }
