/* A receive can set the process's priority. */
chan c = [1] of { byte };
byte x;
active proctype P() { c!3; c?_priority; x = 1; x = 0 }
active proctype Q() { assert(x == 0) }
