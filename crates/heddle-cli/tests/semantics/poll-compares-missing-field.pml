/* Comparing a field that does not exist is an error. */
chan c = [1] of { byte, byte };
chan wide = [1] of { byte, byte, byte };
active proctype P() { c!1,2; c?[1,2,3] }
