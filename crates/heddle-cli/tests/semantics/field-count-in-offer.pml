/* A rendezvous send with too few fields is an error even with no partner. */
chan c = [0] of { byte, byte };
active proctype P() { if :: c!1 :: skip fi }
