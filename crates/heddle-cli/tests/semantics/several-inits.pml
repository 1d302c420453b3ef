/* Each init is a process, with pids in textual order. */
byte x;
init { x = 1; assert(_pid == 0) }
init { x == 1; assert(_pid == 1) }
