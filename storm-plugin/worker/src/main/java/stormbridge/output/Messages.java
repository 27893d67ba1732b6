package stormbridge.output;

import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import org.apache.storm.tuple.Values;

/**
 * What tasks send each other. A first delivery goes by its own stream and grouping, with its ticket
 * after its values. Storm checks the count of values only in local mode, where nothing is wrapped.
 */
final class Messages {
  /** The ticket of a tuple that was emitted with no anchor or message id, and is not kept. */
  static final long UNTRACKED = 0;

  /** Then the ticket, the stream, and the values. */
  static final int REPLAY = 0;

  /** Then the ticket, the last mark's, the tuples since that, and the oldest ticket still kept. */
  static final int MARK = 1;

  /** Then bytes, with a ticket and a verdict for each answer. */
  static final int ANSWERS = 2;

  static final int WAKE = 3;

  private Messages() {}

  /** Random, so that two starts of a task share no ticket. */
  static long firstTicket() {
    return new SecureRandom().nextLong() >>> 2;
  }

  static List<Object> delivery(List<Object> values, long ticket) {
    List<Object> message = new ArrayList<>(values.size() + 1);
    message.addAll(values);
    message.add(ticket);
    return message;
  }

  static List<Object> replay(long ticket, String stream, List<Object> delivery) {
    List<Object> message = new Values(REPLAY, ticket, stream);
    message.addAll(delivery.subList(0, delivery.size() - 1));
    return message;
  }

  static List<Object> mark(long ticket, long lastMark, long tuples, long oldest) {
    return new Values(MARK, ticket, lastMark, tuples, oldest);
  }
}
