/* Go-back-N: a sliding window that carries an endless stream over a network which loses frames.
 *
 * The sender keeps up to WINDOW frames in flight. The receiver takes only the frame that it expects,
 * and answers each frame with the number that it expects next. After a silence, the sender goes back
 * to its oldest unacknowledged frame. Frames and answers may be lost, but never overtake each other. */

#ifndef WINDOW
#define WINDOW 2
#endif

/* Sequence numbers wrap round. With one to spare, a repeated frame never looks like a new one. */
#ifdef NO_SPARE_NUMBER
#define NUMBERS WINDOW
#else
#define NUMBERS (WINDOW + 1)
#endif

/* The payloads count round a longer cycle, so that the receiver can tell if it is being fooled. */
#define PAYLOADS (2 * NUMBERS)

chan frames_sent = [WINDOW] of { byte, byte };  /* sequence number, payload */
chan frames_due  = [WINDOW] of { byte, byte };
chan acks_sent   = [WINDOW] of { byte };        /* the sequence number expected next */
chan acks_due    = [WINDOW] of { byte };

active proctype Sender() {
    byte oldest;     /* the payload of the oldest unacknowledged frame */
    byte in_flight;  /* how many frames were sent from that one on */
    byte ack, covered;

    do
    :: atomic {
           in_flight < WINDOW && nfull(frames_sent) ->
           frames_sent!(oldest + in_flight) % NUMBERS, (oldest + in_flight) % PAYLOADS;
           in_flight++
       }
    :: atomic {
           acks_due?ack ->  /* an acknowledgement covers every frame before it */
           covered = (ack + PAYLOADS - oldest) % NUMBERS;
           oldest = (oldest + covered) % PAYLOADS;
           /* After going back, the sender may learn of frames that it has not yet repeated. */
           in_flight = (covered < in_flight -> in_flight - covered : 0);
           ack = 0; covered = 0
       }
    :: timeout -> in_flight = 0  /* `timeout` is true when nothing else in the model can move */
    od
}

active proctype Receiver() {
    byte expected;  /* the next payload; the protocol itself uses only its sequence number */
    byte number, payload;

    do
    :: frames_due?number, payload ->
       if
       :: number == expected % NUMBERS ->
progress_delivered:
          assert(payload == expected);  /* in order, with no gap and no repeat */
          expected = (expected + 1) % PAYLOADS
       :: else
       fi;
       acks_sent!expected % NUMBERS
    od
}

/* No protocol gets anywhere if everything is lost. So a loss counts as progress too, and a
 * non-progress cycle would be one in which the protocol goes round with only itself to blame. */
active proctype Network() {
    byte number, payload;

    do
    :: atomic { frames_sent?[_, _] && nfull(frames_due) -> frames_sent?number, payload;
                frames_due!number, payload; number = 0; payload = 0 }
    :: atomic { acks_sent?[_] && nfull(acks_due) -> acks_sent?number; acks_due!number; number = 0 }
    :: if
       :: frames_sent?_, _
       :: acks_sent?_
       fi;
progress_lost:
       skip
    od
}

/* The same in temporal logic: if the losses ever stop, the deliveries never do. */
ltl delivery { (<> [] !Network@progress_lost) -> ([] <> Receiver@progress_delivered) }
