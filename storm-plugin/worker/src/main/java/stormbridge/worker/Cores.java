package stormbridge.worker;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;

/**
 * Finds how many cores a supervisor's workers share. The JVM's own count will not do: it rounds a
 * quota up, and takes a limit on one worker for the machine's.
 */
final class Cores {
  private Cores() {}

  /** Takes the file system's root, and the id that Storm names a worker's own cgroup by. */
  static double usable(Path root, String workerId) {
    double cores = allowedProcessors(root);
    for (String line : lines(root.resolve("proc/self/cgroup"))) {
      String[] columns = line.split(":", 3); // The hierarchy, its controllers, and our group.
      if (columns[1].isEmpty() || columns[1].matches("(.*,)?cpu(,.*)?")) {
        Path top = root.resolve("sys/fs/cgroup").resolve(columns[1]);
        Path group = top.resolve(columns[2].substring(1)).normalize();
        for (; group != null && group.startsWith(top); group = group.getParent()) {
          if (workerId.isEmpty() || !group.toString().contains(workerId)) {
            cores = Math.min(cores, quota(group));
          }
        }
      }
    }
    return cores;
  }

  private static int allowedProcessors(Path root) {
    for (String line : lines(root.resolve("proc/self/status"))) {
      if (line.startsWith("Cpus_allowed_list:")) {
        int processors = 0;
        for (String range : line.substring(line.indexOf(':') + 1).trim().split(",")) {
          String[] ends = range.split("-");
          processors += Integer.parseInt(ends[ends.length - 1]) - Integer.parseInt(ends[0]) + 1;
        }
        // The list may name processors that could be plugged in, and are not.
        long online =
            lines(root.resolve("proc/stat")).stream().filter(l -> l.matches("cpu\\d.*")).count();
        return online > 0 ? (int) Math.min(online, processors) : processors;
      }
    }
    return Runtime.getRuntime().availableProcessors();
  }

  /** Version 2 has both numbers in one file, and version 1 each in its own. */
  private static double quota(Path group) {
    StringBuilder text = new StringBuilder();
    for (String file : new String[] {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      lines(group.resolve(file)).forEach(line -> text.append(line).append(' '));
    }
    if (!text.toString().matches("[1-9]\\d* [1-9]\\d* ")) {
      return Double.POSITIVE_INFINITY;
    }
    String[] numbers = text.toString().split(" ");
    return Double.parseDouble(numbers[0]) / Double.parseDouble(numbers[1]);
  }

  /** Sums the time for which this JVM's threads were ready to run and had no core. */
  static long queuedNanos(Path root) {
    long nanos = 0;
    File[] threads = root.resolve("proc/self/task").toFile().listFiles();
    for (int i = 0; threads != null && i < threads.length; i++) {
      for (String line : lines(threads[i].toPath().resolve("schedstat"))) {
        nanos += Long.parseLong(line.split(" ")[1]);
      }
    }
    return nanos;
  }

  private static List<String> lines(Path path) {
    try {
      return Files.readAllLines(path);
    } catch (IOException e) {
      return Collections.emptyList(); // Each system has only some of these files, and threads end.
    }
  }
}
