package stormbridge.output;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** One sender and one receiver, on a link whose losses a live test cannot choose. */
class ReplayTest {
  private static final int RECEIVER = 5;
  private static final int WINDOW = 40;

  private final Queue<Runnable> link = new ArrayDeque<>();
  private boolean losesTuples;
  private boolean losesAnswers;
  private long nowMillis;

  private final Outbox outbox =
      new Outbox(
          new Limits(200, Map.of(RECEIVER, WINDOW)),
          1000,
          (task, ticket, message) -> send(() -> receive(message)));
  private final Map<Integer, Verdict> outcomes = new HashMap<>();
  private int emitted;

  private Inbox inbox = new Inbox();
  private final Map<Integer, Input> uncommitted = new HashMap<>();
  private final Set<Integer> executedInThisStart = new HashSet<>();
  private final Set<Integer> committed = new HashSet<>();

  private void send(Runnable arrive) {
    if (!losesTuples) {
      link.add(arrive);
    }
  }

  private Consumer<Verdict> answerTo(long ticket) {
    return verdict -> {
      if (!losesAnswers) {
        link.add(() -> outbox.answer(ticket, RECEIVER, verdict));
      }
    };
  }

  private void emit() {
    int number = emitted++;
    long ticket = outbox.nextTicket();
    send(() -> execute(number, inbox.deliver(ticket, answerTo(ticket))));
    outbox.sent(
        "default",
        Messages.delivery(List.of(number), ticket),
        List.of(RECEIVER),
        verdict -> assertEquals(null, outcomes.put(number, verdict)));
  }

  private void receive(List<Object> message) {
    long ticket = (Long) message.get(1);
    if (message.get(0).equals(Messages.REPLAY)) {
      execute((Integer) message.get(3), inbox.replay(ticket, answerTo(ticket)));
    } else {
      answerTo(ticket)
          .accept(
              inbox.mark(
                  ticket, (Long) message.get(2), (Long) message.get(3), (Long) message.get(4)));
    }
  }

  private void execute(int number, Input input) {
    if (input != null) {
      assertTrue(executedInThisStart.add(number), number + " was not dropped as a duplicate");
      uncommitted.put(number, input);
    }
  }

  private void commit() {
    committed.addAll(uncommitted.keySet());
    uncommitted.values().forEach(Input::ack);
    uncommitted.clear();
  }

  private void restartReceiver() {
    inbox = new Inbox();
    uncommitted.clear();
    executedInThisStart.clear();
  }

  private void run(int millis, boolean emits, boolean commits) {
    for (long end = nowMillis + millis; nowMillis < end; nowMillis += 10) {
      outbox.tick(nowMillis);
      for (int i = 0; emits && i < 3 && !outbox.isFull(); i++) {
        emit();
      }
      if (commits && nowMillis % 500 == 0) {
        commit();
      }
      while (!link.isEmpty()) {
        link.remove().run();
      }
      outcomes.forEach((number, verdict) -> assertTrue(committed.contains(number)));
    }
  }

  @Test
  void everyTupleIsMadeSafeOnceWhateverIsLost() {
    Random random = new Random(1);
    for (int fault = 0; fault < 40; fault++) {
      run(10 * random.nextInt(50), true, true);
      losesTuples = random.nextBoolean();
      losesAnswers = random.nextBoolean();
      run(200 + 10 * random.nextInt(100), true, true);
      if (random.nextBoolean()) {
        restartReceiver();
      }
      losesTuples = losesAnswers = false;
      run(4000, false, true);
      assertEquals(emitted, outcomes.size(), "after fault " + fault);
      assertEquals(0, outbox.size());
    }
    assertTrue(emitted > 1000 && inbox.size() < 400);
  }

  @Test
  void aReceiverThatIsBackHasItsTuplesWithinTwoMarks() {
    run(100, true, false);
    losesTuples = true;
    run(5000, false, false);
    restartReceiver();
    losesTuples = false;
    run(220, false, false);
    assertEquals(emitted, executedInThisStart.size());
  }

  @Test
  void aFullBufferOrWindowPushesBackAndDropsNothing() {
    losesTuples = true;
    run(3000, true, false);
    assertEquals(WINDOW, emitted);
    losesTuples = false;
    run(3000, true, false);
    assertEquals(200, emitted);
    assertTrue(outbox.isFull());
    run(1000, false, true);
    assertFalse(outbox.isFull());
    assertEquals(200, committed.size());
  }

  @Test
  void aTupleIsSafeOnlyWhenAllThatIsAnchoredToItIs() {
    List<Verdict> told = new ArrayList<>();
    Input input = new Input(told::add);
    input.anchor();
    input.anchor();
    input.ack();
    input.ack();
    input.accept(Verdict.SAFE);
    input.accept(Verdict.SLOW);
    assertEquals(List.of(Verdict.SLOW), told);
    input.accept(Verdict.FAILED);
    input.accept(Verdict.SAFE);
    input.alsoAnswer(told::add);
    assertEquals(List.of(Verdict.SLOW, Verdict.FAILED, Verdict.FAILED), told);
  }

  @Test
  void whatIsNeverAckedFailsUpstream() {
    emit();
    run(1000, false, false);
    outbox.expire(5000);
    assertEquals(Map.of(), outcomes);
    outbox.expire(500);
    assertEquals(Map.of(0, Verdict.FAILED), outcomes);
  }
}
