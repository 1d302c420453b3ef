/* A number after a struct is ignored: its fields start as the typedef says. */
typedef T { byte a = 1; byte b }
T global = 7;
active proctype P() {
  T several[2] = 7;
  assert(global.a == 1 && global.b == 0 && several[1].a == 1 && several[1].b == 0)
}
