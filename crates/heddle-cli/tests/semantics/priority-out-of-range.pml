/* set_priority takes 1 to 255. */
active proctype P() {
  set_priority(_pid, 0)
}
