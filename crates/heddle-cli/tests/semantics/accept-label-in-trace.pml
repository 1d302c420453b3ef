/* An accept label counts in a trace block as it does in a process. */
chan c = [1] of { bit };
active proctype P() { do :: c!0; c?0 od }
trace { accept: do :: c!0 od }
