/* A run that stops at an accept label stays there for ever, with no claim too. */
bit x;
active proctype P() { x = 1; end: accept: x == 0 }
