/* A rendezvous receive with too few fields is an error once an offer matches. */
chan c = [0] of { byte, byte };
active proctype P() { c!1,2 }
active proctype Q() { c?1 }
