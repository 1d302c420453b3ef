/* The assertion fails on one pass of a loop that never ends, and both are reported. */
active proctype P() { byte n; atomic { do :: assert(n != 0); n = (n + 1) % 3 od } }
