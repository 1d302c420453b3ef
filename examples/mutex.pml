/* Peterson's lock: mutual exclusion for two threads, from plain reads and writes. */

bool wants[2];  /* wants[i]: thread i is in the critical section or on its way there */
bit  turn;      /* who goes first if both want to */
byte inside;    /* how many threads are in the critical section */

active [2] proctype Thread() {
    bit me = _pid, other = 1 - _pid;
    do
    :: wants[me] = true;
       turn = other;
waiting:
       !wants[other] || turn == me;  /* a condition waits until it is true */

       inside++;
critical:
       assert(inside == 1);
       inside--;

       wants[me] = false
    od
}

/* A thread that waits for the lock gets it. The threads are alike, so one stands for both. */
ltl no_starvation { [] (Thread[0]@waiting -> <> Thread[0]@critical) }
