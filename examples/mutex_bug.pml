/* Peterson's lock with a bug: the two writes that open it have changed places, as a compiler or
 * a processor may arrange when nothing orders them. Both threads can get in. See mutex.pml. */

bool wants[2];
bit  turn;
byte inside;

active [2] proctype Thread() {
    bit me = _pid, other = 1 - _pid;
    do
    :: turn = other;  /* the bug: this belongs after the next line */
       wants[me] = true;
       !wants[other] || turn == me;

       inside++;
       assert(inside == 1);
       inside--;

       wants[me] = false
    od
}
