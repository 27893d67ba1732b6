package stormbridge.output;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.storm.tuple.Values;

/** Batches a bolt's answers to the bolts that feed it. It is not thread-safe. */
final class Answers {
  private static final int BATCH_BYTES = 256 * 9;
  private static final Verdict[] VERDICTS = Verdict.values();

  private final BiConsumer<Integer, List<Object>> send;
  private final Map<Integer, ByteBuffer> batches = new HashMap<>();

  Answers(BiConsumer<Integer, List<Object>> send) {
    this.send = send;
  }

  void add(int task, long ticket, Verdict verdict) {
    ByteBuffer batch = batches.computeIfAbsent(task, t -> ByteBuffer.allocate(BATCH_BYTES));
    if (!batch.putLong(ticket).put((byte) verdict.ordinal()).hasRemaining()) {
      flush(task);
    }
  }

  boolean isEmpty() {
    return batches.isEmpty();
  }

  void flush(int task) {
    ByteBuffer batch = batches.remove(task);
    if (batch != null) {
      send.accept(
          task, new Values(Messages.ANSWERS, Arrays.copyOf(batch.array(), batch.position())));
    }
  }

  void flush() {
    for (Integer task : batches.keySet().toArray(new Integer[0])) {
      flush(task);
    }
  }

  static void read(byte[] batch, BiConsumer<Long, Verdict> take) {
    for (ByteBuffer in = ByteBuffer.wrap(batch); in.hasRemaining(); ) {
      take.accept(in.getLong(), VERDICTS[in.get()]);
    }
  }
}
