package stormbridge.apps;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.task.TopologyContext;

/**
 * Paces one spout task and records what became of its tuples. It talks to the benchmark through
 * mapped files (testbed/bench/meter.go), which cost the worker no thread and no system call.
 */
final class Meter {
  private static final int ACKED = 0;
  private static final int FAILED = 1;
  private static final int FIRST_BUCKET = 2;
  private static final int BUCKETS_PER_DOUBLING = 16;
  private static final int BUCKETS = 32 * BUCKETS_PER_DOUBLING;

  private final LongBuffer pace;
  private final LongBuffer counts;
  private final int tasks;
  private long tuplesPerSec;
  private long dueNanos;

  Meter(Map<String, Object> conf, TopologyContext context) {
    Path dir = Path.of((String) conf.get("testbed.meter.dir"));
    String name = conf.get(Config.TOPOLOGY_NAME) + "-" + context.getThisTaskId() + ".counts";
    pace = map(dir.resolve("pace"), 1);
    counts = map(dir.resolve(name), FIRST_BUCKET + BUCKETS);
    tasks = context.getComponentTasks(context.getThisComponentId()).size();
  }

  static LongBuffer map(Path path, int longs) {
    try (FileChannel file =
        FileChannel.open(
            path, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, (long) longs * Long.BYTES)
          .order(ByteOrder.LITTLE_ENDIAN)
          .asLongBuffer();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Whether the next tuple is due. At a pace of 0, one always is. */
  boolean isDue() {
    long nowNanos = System.nanoTime();
    if (pace.get(0) != tuplesPerSec || tuplesPerSec == 0) {
      tuplesPerSec = pace.get(0);
      dueNanos = nowNanos;
    }
    return dueNanos - nowNanos <= 0;
  }

  /** Gives the time at which the tuple was due, so that its latency includes any backlog. */
  long take() {
    long taken = dueNanos;
    dueNanos += tuplesPerSec == 0 ? 0 : tasks * 1_000_000_000L / tuplesPerSec;
    return taken;
  }

  void acked(long dueNanos) {
    long micros = Math.max(BUCKETS_PER_DOUBLING, (System.nanoTime() - dueNanos) / 1000);
    int shift = Long.numberOfLeadingZeros(BUCKETS_PER_DOUBLING) - Long.numberOfLeadingZeros(micros);
    long bucket = shift * BUCKETS_PER_DOUBLING + (micros >> shift) - BUCKETS_PER_DOUBLING;
    count(FIRST_BUCKET + (int) Math.min(bucket, BUCKETS - 1));
    count(ACKED);
  }

  void failed() {
    count(FAILED);
  }

  private void count(int index) {
    counts.put(index, counts.get(index) + 1);
  }
}
