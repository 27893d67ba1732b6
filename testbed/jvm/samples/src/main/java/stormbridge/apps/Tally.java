package stormbridge.apps;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts numbers in a task's state, so that testbed/tally.go can see just which it has. Each key is
 * a block of 64 numbers of one spout, with a bit for each and the count of updates.
 */
final class Tally {
  private static final Logger LOG = LoggerFactory.getLogger(Tally.class);
  private static final int BALLAST_LONGS = 128;
  private static final int BALLAST_KEYS_IN_MB = 1024;

  private final Map<String, Object> conf;
  private final Path folder;
  private final String topology;
  private final String task;
  private KeyValueState<Long, long[]> state;

  Tally(Map<String, Object> conf, TopologyContext context) {
    this.conf = conf;
    folder = Path.of("" + conf.get("testbed.meter.dir"));
    topology = "" + conf.get("topology.name");
    task = context.getThisComponentId() + "-" + context.getThisTaskIndex();
  }

  static long block(int spout, int number) {
    return (long) spout << 32 | number >> 6;
  }

  synchronized void open(KeyValueState<Long, long[]> restored) {
    state = restored;
    if (Boolean.TRUE.equals(conf.get("testbed.calibrate"))) {
      calibrate();
    }
    Thread dumper = new Thread(this::dumpWhenAsked, "tally-dumper");
    dumper.setDaemon(true);
    dumper.start();
  }

  synchronized void count(Tuple tuple) {
    long block = block(tuple.getInteger(0), tuple.getInteger(1));
    long[] tally = state.get(block, new long[2]);
    state.put(block, new long[] {tally[0] | 1L << tuple.getInteger(1), tally[1] + 1});
  }

  /** Negative keys hold ballast, which grows by 32 MB in each checkpoint. */
  synchronized void addBallast() {
    if (conf.get("testbed.ballast.mb") instanceof Number megabytes) {
      long had = state.get(-1L, new long[1])[0];
      long end = Math.min(megabytes.longValue(), had + 32);
      if (had < end) {
        putBallast(had * BALLAST_KEYS_IN_MB, end * BALLAST_KEYS_IN_MB);
        state.put(-1L, new long[] {end});
        LOG.info("ballast {} MB", end);
      }
    }
  }

  private void putBallast(long firstKey, long endKey) {
    for (long key = firstKey; key < endKey; key++) {
      state.put(-2 - key, ThreadLocalRandom.current().longs(BALLAST_LONGS).toArray());
    }
  }

  /** Times checkpoints of several sizes. */
  private void calibrate() {
    for (int turn = 0; turn < 60; turn++) {
      int keys = new int[] {1, 1024, 4096}[turn % 3];
      putBallast(0, keys);
      long startNanos = System.nanoTime();
      state.prepareCommit(0);
      state.commit(0);
      LOG.info("checkpoint of {} keys in {} us", keys, (System.nanoTime() - startNanos) / 1000);
    }
  }

  /** Has the JVM die within the call to its agent that follows, if a file asks for that. */
  void crashIfAsked(String step) {
    if (folder.resolve(topology + ".crash-in-" + step).toFile().delete()) {
      new Thread(
              () -> {
                LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(5_000_000));
                Runtime.getRuntime().halt(1);
              })
          .start();
    }
  }

  private void dumpWhenAsked() {
    Path request = folder.resolve(topology + ".request");
    for (String served = ""; ; LockSupport.parkNanos(200_000_000)) {
      try {
        String asked = Files.exists(request) ? Files.readString(request) : "";
        if (!asked.isEmpty() && !asked.equals(served)) {
          dump(folder.resolve(topology + "-" + task + "." + asked + ".dump"));
          served = asked;
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private synchronized void dump(Path path) throws IOException {
    Path partial = Files.createTempFile(folder, "dump", null);
    try (DataOutputStream out =
        new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(partial)))) {
      for (Map.Entry<Long, long[]> entry : state) {
        if (entry.getKey() >= 0) {
          out.writeLong(entry.getKey());
          out.writeLong(entry.getValue()[0]);
          out.writeLong(entry.getValue()[1]);
        }
      }
    }
    Files.move(partial, path, StandardCopyOption.ATOMIC_MOVE);
  }
}
