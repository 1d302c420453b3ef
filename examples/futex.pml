/* A mutex on a futex, after Drepper's "Futexes Are Tricky" (2011).
 *
 * The lock is one word. A thread calls the kernel only to sleep, or if someone may be asleep, so
 * a lock that is not contended costs one atomic instruction to take and one to release.
 * Memory is sequentially consistent here, and no thread wakes without cause. */

#ifndef THREADS
#define THREADS 3
#endif

#define FREE      0
#define LOCKED    1  /* and nobody is asleep */
#define CONTENDED 2  /* locked, and somebody may be asleep */

byte word = FREE;
bool asleep[THREADS];
byte sleepers;
byte inside;  /* only the properties read this */

/* The processor. Each instruction leaves the word's old value in `old`. */
inline exchange(new) {
    d_step { old = word; word = new }
}
inline compare_and_swap(expected, new) {
    d_step { old = word; word = (old == expected -> new : old) }
}

/* The kernel. To compare and to fall asleep is one step, which is the whole point of a futex. */
inline futex_wait(expected) {
    d_step {
        if
        :: word == expected -> asleep[_pid] = true; sleepers++
        :: else
        fi
    }
    !asleep[_pid]
}
inline futex_wake_one() {
    atomic {
        do  /* any sleeper may be the one */
        :: sleepers == 0 -> break
        :: asleep[thread] -> asleep[thread] = false; sleepers--; break
        :: sleepers > asleep[thread] + passed -> passed = passed + asleep[thread]; thread++
        od;
        thread = 0; passed = 0
    }
}

inline lock() {
    compare_and_swap(FREE, LOCKED);
    do
    :: old == FREE -> break
    :: else ->
       exchange(CONTENDED);
       if
       :: old == FREE -> break
       :: else -> futex_wait(CONTENDED)
       fi;
#ifdef RETRY_FAST_PATH
       compare_and_swap(FREE, LOCKED)
#else
       /* Others may still be asleep, so a thread that has waited takes the lock only as CONTENDED. */
#endif
    od
}
inline unlock() {
    exchange(FREE);
    if
    :: old == CONTENDED -> futex_wake_one()
    :: else
    fi
}

active [THREADS] proctype Thread() {
    byte old, thread, passed;

    do
    :: lock();
       inside++;
progress:  /* the threads cannot go round for ever unless one of them comes by here */
       assert(inside == 1);
       inside--;
       unlock()
    :: break  /* a thread may leave, so none can count on a later unlock to wake it */
    od
}

/* While anyone sleeps, the lock keeps being taken. It is not fair: one thread can lose every time. */
ltl no_lost_wakeup { [] (sleepers > 0 -> <> (inside > 0)) }
