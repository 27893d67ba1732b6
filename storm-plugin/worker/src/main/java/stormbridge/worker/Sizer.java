package stormbridge.worker;

import com.esotericsoftware.kryo.io.Output;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.serialization.KryoValuesSerializer;

/**
 * Finds the size that a tuple has on the wire, by serialising it as Storm would. That is done on
 * the sender's thread, since the values may change once they are passed on.
 */
final class Sizer {
  private static final int MAX_TUPLE_BYTES = 4 << 20;

  /** The source task, the stream, one anchor, and Netty's header. */
  private static final int ENVELOPE_BYTES = 25;

  /** The next sample waits this many times as long as the last took. */
  private static final int REST_FACTOR = 200;

  /** Taken until it is opened. A thread that finds it taken does not wait. */
  private final AtomicBoolean taken = new AtomicBoolean(true);

  private final Output buffer = new Output(4096, MAX_TUPLE_BYTES);
  private KryoValuesSerializer serializer;
  private long restUntilNanos = System.nanoTime();

  /** Loads the topology's serialisers, which is too slow for a tuple's path. */
  void open(Map<String, Object> conf) {
    serializer = new KryoValuesSerializer(conf);
    taken.set(false);
  }

  void sample(List<Object> values, TaskCounts.Outlet outlet) {
    if (!taken.compareAndSet(false, true)) {
      return;
    }
    long startNanos = System.nanoTime();
    if (startNanos - restUntilNanos >= 0) {
      try {
        buffer.setPosition(0);
        serializer.serializeInto(values, buffer);
        outlet.sizedBytes += ENVELOPE_BYTES + buffer.position();
        outlet.sizedTuples++;
      } catch (RuntimeException | LinkageError | StackOverflowError e) {
        // A tuple that stays in its worker need not be serialisable. Its size stays unknown.
      }
      restUntilNanos = startNanos + REST_FACTOR * (System.nanoTime() - startNanos);
    }
    taken.set(false);
  }
}
