/* An error on one run does not hide a condition that another run reaches. */
bit x; byte i, a[2];
active proctype P() { bit n; atomic { do :: n = 1 - n od } }
active proctype Q() { i = 2; i = 0; x = 1 }
