/* Two-phase commit with presumed abort (Gray, 1978; Mohan, Lindsay and Obermarck, 1986).
 *
 * A coordinator asks every participant to prepare, and commits only if all vote yes. It may tire
 * of waiting for a vote, and it may crash at any point. A crash leaves it nothing but its log, and
 * a log with no decision in it means abort. Participants do not crash, and no message is lost. */

#ifndef PARTICIPANTS
#define PARTICIPANTS 3
#endif
#ifndef CRASHES
#define CRASHES 1
#endif

mtype = { prepare, yes, no, commit, abort };

/* An inbox has room for one request, and one decision from each life of the coordinator. */
chan inbox[PARTICIPANTS] = [CRASHES + 2] of { mtype };
chan votes = [PARTICIPANTS] of { mtype };

/* Only the properties read these. */
byte agreed, committed, aborted;

active [PARTICIPANTS] proctype Participant() {
    mtype outcome;

    /* Waiting here for more messages is a proper way to end, and the label says so. */
end:
    do
    :: inbox[_pid]?prepare ->
       if
       :: agreed++; votes!yes  /* from now on it may not decide by itself */
       :: outcome = abort; aborted++; votes!no
       fi
    :: inbox[_pid]?commit ->
       if
       :: outcome == 0 -> outcome = commit; committed++
       :: else  /* the decision is repeated after a crash */
       fi
    :: inbox[_pid]?abort ->
       if
       :: outcome == 0 -> outcome = abort; aborted++
       :: else
       fi
    od
}

/* Sends a message to everyone, unless a crash comes between two of the sends. */
inline broadcast(message) {
    for (i : 0 .. PARTICIPANTS - 1) {
        if
        :: inbox[i]!message
        :: crashes < CRASHES -> goto crash
        fi
    }
}

active proctype Coordinator() {
    mtype logged;  /* on disk */
    mtype decision;
    byte i, crashes;

    broadcast(prepare);
    i = 0;
    do
    :: i == PARTICIPANTS -> decision = commit; break
    :: votes?yes -> i++
    :: votes?no -> decision = abort; break
    :: i < PARTICIPANTS -> decision = abort; break  /* a timer, which may fire at any time */
    :: crashes < CRASHES -> goto crash
    od;

announce:
#ifdef LOG_AFTER_SENDING
    broadcast(decision);
    logged = decision;
#else
    logged = decision;  /* this write is the moment at which the transaction commits */
    broadcast(decision);
#endif
    goto finished;

crash:
    crashes++;
    decision = (logged == commit -> commit : abort);
    goto announce;

finished:
    skip
}

ltl atomicity   { [] (committed == 0 || aborted == 0) }
ltl unanimity   { [] (committed > 0 -> agreed == PARTICIPANTS) }
/* This holds only because the coordinator comes back. Until then, those who voted yes are stuck. */
ltl termination { <> (committed + aborted == PARTICIPANTS) }
