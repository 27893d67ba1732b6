package stormbridge;

import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The allow-list of what may leave Nimbus. A conf holds passwords. */
final class SchedulingKeys {
  private static final Set<String> KEYS = load();
  private static final Pattern HEAP_OPTION =
      Pattern.compile("(?:-Xmx|-XX:MaxHeapSize=)(%HEAP-MEM%[mM]|[0-9]{1,15}[kKmMgGtT]?)");

  private SchedulingKeys() {}

  private static Set<String> load() {
    Set<String> keys = new HashSet<>();
    try (Scanner lines =
        new Scanner(
            SchedulingKeys.class.getResourceAsStream("scheduling-keys.txt"),
            StandardCharsets.UTF_8.name())) {
      while (lines.hasNextLine()) {
        String key = lines.nextLine().split("\\s")[0];
        if (!key.isEmpty() && !key.equals("#")) {
          keys.add(key);
        }
      }
    }
    return keys;
  }

  /** A live cluster's heap is not known to follow packing until the operator says so. */
  static Map<String, Object> ofCluster(Map<String, ?> conf) {
    Map<String, Object> kept = keep(conf);
    kept.putIfAbsent("stormbridge.heap.follows.packing", false);
    return kept;
  }

  /** Nimbus copies its conf into a topology at submit, where the cluster's keys would go stale. */
  static Map<String, Object> ofTopology(Map<String, ?> conf) {
    Map<String, Object> kept = keep(conf);
    kept.keySet().removeIf(key -> key.startsWith("stormbridge."));
    return kept;
  }

  private static Map<String, Object> keep(Map<String, ?> conf) {
    Map<String, Object> kept = new TreeMap<>();
    for (Map.Entry<String, ?> entry : conf.entrySet()) {
      String key = entry.getKey();
      Object value = entry.getValue();
      if (key == null || value == null) {
        continue;
      }
      if (KEYS.contains(key)) {
        kept.put(key, key.endsWith(".childopts") ? heapOption(value.toString()) : value);
      } else if (key.startsWith("topology.stormbridge.")) {
        kept.put(key, true); // The name alone, so that a typing slip can be reported.
      }
    }
    return kept;
  }

  /** Reduces JVM options to the heap option that takes effect: the last. */
  private static String heapOption(String childopts) {
    String option = "";
    for (Matcher matcher = HEAP_OPTION.matcher(childopts); matcher.find(); ) {
      option = "-Xmx" + matcher.group(1);
    }
    return option;
  }
}
