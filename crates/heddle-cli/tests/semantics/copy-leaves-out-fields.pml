/* A copy, like a poll, may leave out the last fields. */
chan c = [2] of { byte, byte };
active proctype P() {
  byte x;
  c!1,2; c!3,4;
  c?<x>; assert(x == 1);
  c??<3>; assert(len(c) == 2)
}
