package stormbridge.worker;

import com.google.gson.JsonObject;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;

/** Times the machine. All of it takes about 2 ms of CPU for each report. */
final class Machine {
  private static final int SPINS = 100;
  private static final int SLEEPS = 20;
  private static final int TRIALS = 4;
  private static final int ROUNDS = 50_000;

  private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
  private final int[] table = new int[1 << 12];
  private long leastTrialNanos = Long.MAX_VALUE;

  void describe(JsonObject report) throws InterruptedException {
    report.addProperty("cores", Cores.usable(Paths.get("/"), System.getProperty("worker.id", "")));
    report.addProperty("queued_ns", Cores.queuedNanos(Paths.get("/")));
    report.addProperty("round_ns", (double) fastestTrialNanos() / ROUNDS);
    // These are the two ways in which Storm's wait strategies idle.
    long startNanos = threads.getCurrentThreadCpuTime();
    for (int i = 0; i < SPINS; i++) {
      LockSupport.parkNanos(1);
    }
    long spunNanos = threads.getCurrentThreadCpuTime();
    for (int i = 0; i < SLEEPS; i++) {
      Thread.sleep(1);
    }
    report.addProperty("spin_ns", (spunNanos - startNanos) / SPINS);
    report.addProperty("sleep_ns", (threads.getCurrentThreadCpuTime() - spunNanos) / SLEEPS);
  }

  /** The fastest so far, since the first trials run before the JIT has compiled them. */
  private long fastestTrialNanos() {
    for (int trial = 0; trial < TRIALS; trial++) {
      long startNanos = threads.getCurrentThreadCpuTime();
      int hash = trial;
      for (int i = 0; i < ROUNDS; i++) {
        hash = mix(hash + i);
      }
      leastTrialNanos = Math.min(leastTrialNanos, threads.getCurrentThreadCpuTime() - startNanos);
    }
    return leastTrialNanos;
  }

  private int mix(int hash) {
    int slot = hash * 0x9E3779B9 >>> 20;
    return table[slot] += hash ^ hash >>> 7;
  }
}
