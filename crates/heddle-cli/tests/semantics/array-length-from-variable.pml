/* A variable as a length stands for the number that it is declared with, or else for 8. */
byte two = 2, unset;
byte a[unset];
active [two] proctype P() {
  byte three = 3;
  byte b[three];
  byte i;
  for (i in b) { skip };
  assert(i == 3);
  for (i in a) { skip };
  assert(i == 8)
}
