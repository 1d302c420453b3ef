/* A poll may name fields that do not exist, so long as it never comes to compare one. */
chan c = [1] of { byte };
chan wide = [1] of { byte, byte };
active proctype P() {
  byte x;
  c!1;
  assert(c?[1,x] && !c?[2,3])
}
