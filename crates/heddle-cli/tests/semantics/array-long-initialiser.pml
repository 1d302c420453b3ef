/* Values past the end of the array are ignored. */
byte a[2] = { 1, 2, 3 };
byte after;
active proctype P() { assert(a[0] == 1 && a[1] == 2 && after == 0) }
