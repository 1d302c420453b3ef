/* The wrong number of fields is no error in a statement that is never executable. */
chan queue = [1] of { byte, byte };
chan meeting = [0] of { byte, byte };
active proctype P() {
  chan alias = queue;
  if :: queue?_ :: skip fi;
  queue!1,2;
  if :: queue!1 :: alias!1 :: alias?2 :: meeting?2 :: meeting?1,2 fi;
  alias = meeting
}
active proctype Q() { meeting!1,2 }
