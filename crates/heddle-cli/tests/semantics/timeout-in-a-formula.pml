/* A property sees timeout in a state where nothing else can move. */
bit x;
active proctype P() { timeout -> x = 1 }
ltl prompt { [] !timeout }
ltl once { [] (x -> !timeout || _nr_pr == 0) }
