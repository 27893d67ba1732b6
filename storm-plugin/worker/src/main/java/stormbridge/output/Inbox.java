package stormbridge.output;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** What one task has had from one sender, for as long as that may replay it. Not thread-safe. */
final class Inbox {
  /** Tickets further ahead than this are those of another start of the sender. */
  private static final long MOST_AHEAD = 1L << 40;

  private final Map<Long, Input> inputs = new LinkedHashMap<>();
  private long lastMark;
  private long sinceMark;

  /** The tuples of this sender that the bolt has put off. */
  int deferred;

  /** Gives null for a tuple that is not tracked. */
  Input deliver(long ticket, Consumer<Verdict> answer) {
    sinceMark++;
    if (ticket == Messages.UNTRACKED) {
      return null;
    }
    Input input = new Input(answer);
    inputs.put(ticket, input);
    return input;
  }

  /** Gives null for a duplicate, which is answered as the first was or will be. */
  Input replay(long ticket, Consumer<Verdict> answer) {
    Input first = inputs.get(ticket);
    if (first == null) {
      return deliver(ticket, answer);
    }
    sinceMark++;
    first.alsoAnswer(answer);
    return null;
  }

  Verdict mark(long ticket, long markBefore, long tuples, long oldest) {
    boolean isWhole = markBefore == lastMark && tuples == sinceMark;
    lastMark = ticket;
    sinceMark = 0;
    for (Iterator<Long> tickets = inputs.keySet().iterator(); tickets.hasNext(); tickets.remove()) {
      long ahead = tickets.next() - oldest;
      if (ahead >= 0 && ahead < MOST_AHEAD) {
        break;
      }
    }
    return isWhole ? Verdict.SAFE : Verdict.FAILED;
  }

  int size() {
    return inputs.size();
  }
}
