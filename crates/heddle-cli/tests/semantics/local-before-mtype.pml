/* A local may have the name of an mtype that is declared later. */
chan c = [1] of { byte };
active proctype P() { byte red; c!7; c?red; assert(red == 7) }
mtype = { red, green };
active proctype Q() { assert(red == 2) }
