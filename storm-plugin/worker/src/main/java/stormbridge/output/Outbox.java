package stormbridge.output;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * What one task has emitted and is not yet safe. Every so often it sends each receiver a mark,
 * which that answers at once: SAFE if every tuple since the last mark has come, and else FAILED. So
 * it learns of a loss as soon as the receiver can be reached again. It is not thread-safe.
 */
final class Outbox {
  /** Stands for all of a tuple's receivers, whose answers Storm's acker has joined. */
  static final int ALL = -1;

  private static final long LOST_MILLIS = 2000;
  private static final long REPLAY_MILLIS = 1000;
  private static final int MOST_MARKS = 256;

  interface Link {
    void send(int task, long ticket, List<Object> message);
  }

  private static final class Kept {
    String stream;
    List<Object> delivery;
    List<Integer> waiting;
    Consumer<Verdict> origin;
    long sinceMillis;
  }

  private static final class Mark {
    Channel channel;
    long ticket;
    long sent;
    long atMillis;
  }

  private static final class Channel {
    int task;
    int window;

    /** Counts of tuples: all so far, as of the last mark, and as of the last that was answered. */
    long sent;

    long marked;
    long arrived;
    long lastMark;
    long lastAnswered;
    int kept;
    boolean wantsReplay;
    final Deque<Mark> marks = new ArrayDeque<>();

    boolean isFull() {
      return sent - arrived >= window;
    }
  }

  private final Link link;
  private final int mostKept;
  private final long markMillis;
  private final Map<Integer, Channel> channels = new HashMap<>();

  /** Both are by ticket, and the first is in their order. */
  private final Map<Long, Kept> kept = new LinkedHashMap<>();

  private final Map<Long, Mark> marks = new HashMap<>();
  private long lastTicket;
  private int fullChannels;
  private long nowMillis;
  private long markedMillis;
  private long replayedMillis = -REPLAY_MILLIS;

  /** Tickets count up from the one given, which must be far from any of an earlier start. */
  Outbox(Limits limits, long firstTicket, Link link) {
    this.link = link;
    lastTicket = firstTicket;
    mostKept = limits.kept;
    markMillis = Math.max(100, 5L * limits.windows.size());
    limits.windows.forEach(
        (task, window) -> {
          Channel channel = new Channel();
          channel.task = task;
          channel.window = window;
          channels.put(task, channel);
        });
  }

  /** While this holds, the task must take no more input. What it still emits is kept too. */
  boolean isFull() {
    return fullChannels > 0 || kept.size() >= mostKept;
  }

  int size() {
    return kept.size();
  }

  long nextTicket() {
    return ++lastTicket;
  }

  /** Notes a first delivery. With an origin, it keeps that and tells the origin how it ends. */
  void sent(String stream, List<Object> delivery, List<Integer> tasks, Consumer<Verdict> origin) {
    if (origin != null) {
      Kept tuple = new Kept();
      tuple.stream = stream;
      tuple.delivery = delivery;
      tuple.waiting = new ArrayList<>(tasks);
      tuple.origin = origin;
      tuple.sinceMillis = nowMillis;
      kept.put((Long) delivery.get(delivery.size() - 1), tuple);
      tasks.forEach(task -> channels.get(task).kept++);
    }
    for (int task : tasks) {
      count(channels.get(task));
    }
  }

  private void count(Channel channel) {
    if (++channel.sent - channel.arrived == channel.window) {
      fullChannels++;
    }
    if (channel.sent - channel.marked >= channel.window / 4) {
      mark(channel);
    }
  }

  private void mark(Channel channel) {
    Mark mark = new Mark();
    mark.channel = channel;
    mark.ticket = nextTicket();
    mark.sent = channel.sent;
    mark.atMillis = nowMillis;
    long oldest = kept.isEmpty() ? mark.ticket : kept.keySet().iterator().next();
    List<Object> message =
        Messages.mark(mark.ticket, channel.lastMark, channel.sent - channel.marked, oldest);
    channel.lastMark = mark.ticket;
    channel.marked = channel.sent;
    if (channel.marks.size() == MOST_MARKS) {
      marks.remove(channel.marks.remove().ticket);
    }
    channel.marks.add(mark);
    marks.put(mark.ticket, mark);
    link.send(channel.task, mark.ticket, message);
  }

  /** Passes over a ticket that is settled, or was an earlier start's. */
  void answer(long ticket, int task, Verdict verdict) {
    Kept tuple = kept.get(ticket);
    if (tuple == null) {
      answerMark(marks.remove(ticket), verdict);
    } else if (verdict == Verdict.SLOW) {
      tuple.sinceMillis = nowMillis;
      tuple.origin.accept(verdict);
    } else if (task == ALL || verdict == Verdict.FAILED) {
      settle(ticket, verdict);
    } else if (tuple.waiting.remove((Integer) task)) {
      channels.get(task).kept--;
      if (tuple.waiting.isEmpty()) {
        settle(ticket, verdict);
      }
    }
  }

  private void settle(long ticket, Verdict verdict) {
    Kept tuple = kept.remove(ticket);
    tuple.waiting.forEach(task -> channels.get(task).kept--);
    tuple.origin.accept(verdict);
  }

  private void answerMark(Mark mark, Verdict verdict) {
    if (mark == null) {
      return;
    }
    Channel channel = mark.channel;
    channel.marks.remove(mark);
    channel.lastAnswered = Math.max(channel.lastAnswered, mark.ticket);
    boolean wasFull = channel.isFull();
    channel.arrived = Math.max(channel.arrived, mark.sent);
    fullChannels -= wasFull && !channel.isFull() ? 1 : 0;
    if (verdict == Verdict.FAILED) {
      channel.wantsReplay = true;
      while (!channel.marks.isEmpty() && channel.marks.peek().ticket < mark.ticket) {
        marks.remove(channel.marks.remove().ticket); // The replay makes up for their loss too.
      }
    }
  }

  /** Whether tick has anything to do. */
  boolean isDue(long atMillis) {
    return atMillis - markedMillis >= markMillis;
  }

  /** The time must begin near 0, and never go back. */
  void tick(long atMillis) {
    nowMillis = atMillis;
    if (!isDue(atMillis)) {
      return;
    }
    markedMillis = atMillis;
    boolean areAnswersLost = false;
    for (Channel channel : channels.values()) {
      areAnswersLost |= dropLostMarks(channel);
    }
    boolean wantsReplay = false;
    for (Channel channel : channels.values()) {
      // An acker that lost one answer has lost others, from any receiver.
      wantsReplay |= channel.wantsReplay |= areAnswersLost;
    }
    if (wantsReplay && atMillis - replayedMillis >= REPLAY_MILLIS) {
      replayedMillis = atMillis;
      replay();
    }
    for (Channel channel : channels.values()) {
      if (channel.kept > 0 || channel.sent > channel.arrived) {
        mark(channel);
      }
    }
  }

  /** A mark is lost if a later one has been answered. Ackers can reorder answers a little. */
  private boolean dropLostMarks(Channel channel) {
    boolean isAnyLost = false;
    for (Mark mark = channel.marks.peek();
        mark != null
            && mark.ticket < channel.lastAnswered
            && nowMillis - mark.atMillis > LOST_MILLIS;
        mark = channel.marks.peek()) {
      marks.remove(channel.marks.remove().ticket);
      isAnyLost = true;
    }
    return isAnyLost;
  }

  private void replay() {
    kept.forEach(
        (ticket, tuple) -> {
          for (int task : tuple.waiting) {
            if (channels.get(task).wantsReplay) {
              link.send(task, ticket, Messages.replay(ticket, tuple.stream, tuple.delivery));
              count(channels.get(task));
            }
          }
        });
    channels.values().forEach(channel -> channel.wantsReplay = false);
  }

  /** Fails what has waited for so long, which has the spout replay it. */
  void expire(long olderThanMillis) {
    List<Long> tickets = new ArrayList<>();
    kept.forEach(
        (ticket, tuple) -> {
          if (nowMillis - tuple.sinceMillis > olderThanMillis) {
            tickets.add(ticket);
          }
        });
    tickets.forEach(ticket -> settle(ticket, Verdict.FAILED));
  }
}
