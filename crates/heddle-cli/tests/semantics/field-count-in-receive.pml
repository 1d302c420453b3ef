/* A receive with too few fields is an error once a message matches. */
chan c = [1] of { byte, byte };
active proctype P() { c!1,2; c?1 }
