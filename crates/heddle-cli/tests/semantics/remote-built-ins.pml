/* A remote reference can ask for a process's pid, priority and location number. */
active proctype P() priority 2 { end: false }
active proctype Q() { assert(P[0]:_pid == 0 && Q[1]:_pid == 1 && P[0]:_priority == 2 && P[0]:_p == pc_value(0)) }
