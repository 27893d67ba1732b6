package stormbridge.output;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.apache.storm.tuple.MessageId;

/**
 * A tuple that a bolt was given. It is safe once the bolt has acked it, and all that was anchored
 * to it is safe. It travels as the tuple's message id, so nothing holds one that a bolt has
 * dropped.
 */
final class Input extends MessageId implements Consumer<Verdict> {
  /** One for each time that it has come, until it is settled. */
  private List<Consumer<Verdict>> answers = new ArrayList<>(1);

  private Verdict outcome;
  private boolean isAcked;
  private int open = 1;

  Input(Consumer<Verdict> answer) {
    super(Collections.emptyMap());
    answers.add(answer);
  }

  void alsoAnswer(Consumer<Verdict> answer) {
    if (outcome == null) {
      answers.add(answer);
    } else {
      answer.accept(outcome);
    }
  }

  /** Counts a tuple that is anchored to it, whose verdict then comes to accept. */
  void anchor() {
    open++;
  }

  void ack() {
    if (!isAcked) {
      isAcked = true;
      accept(Verdict.SAFE);
    }
  }

  @Override
  public void accept(Verdict verdict) {
    if (outcome != null || verdict == Verdict.SAFE && --open > 0) {
      return;
    }
    answers.forEach(answer -> answer.accept(verdict));
    if (verdict != Verdict.SLOW) {
      outcome = verdict;
      answers = null;
    }
  }
}
