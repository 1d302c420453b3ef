/* A do that opens the braces before unless starts at its own loop head. */
bit o, x;
active proctype P() {
  { do :: o = 0; skip :: break od } unless { x };
  x = 1
}
