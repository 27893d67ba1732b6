package stormbridge.output;

/** A receiver's word on a ticket: Storm's ack, fail and resetTimeout, one hop at a time. */
enum Verdict {
  SAFE,
  FAILED,
  SLOW
}
