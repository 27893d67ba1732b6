package stormbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rounds with no daemon at all. */
class FallbackTest {
  private static TestCluster withoutDaemon(String rules) {
    return new TestCluster(Map.of("stormbridge.replaces", rules, "stormbridge.url", "not a url"));
  }

  @Test
  void nimbusDoesNotStartUnlessItIsToldWhichRulesToKeep() {
    String missing =
        assertThrows(IllegalArgumentException.class, () -> new TestCluster(Map.of())).getMessage();
    assertTrue(missing.contains("add \"stormbridge.replaces: default\""), missing);
    String unknown =
        assertThrows(IllegalArgumentException.class, () -> withoutDaemon("multitenant"))
            .getMessage();
    assertTrue(unknown.contains("\"multitenant\", a scheduler whose rules"), unknown);
  }

  @ParameterizedTest
  @ValueSource(strings = {"default", "ras"})
  void aPlainRebalanceAndALostHostMoveNothingThatRuns(String rules) {
    try (TestCluster storm = withoutDaemon(rules)) {
      storm.submit("t", 3, 12, Map.of());
      storm.round();
      Map<String, Set<Integer>> before = storm.workers("t");
      assertEquals(Set.of("a:1", "b:1", "c:1"), before.keySet());

      storm.blacklist.add("host-a");
      storm.submit("t", 3, 12, Map.of());
      storm.round();
      assertEquals(before, storm.workers("t"));

      storm.loseHost("c");
      storm.round();
      before.put("b:2", before.remove("c:1"));
      assertEquals(before, storm.workers("t"));
    }
  }

  /** A rebalance must take effect in its own round (mesos/storm #226). */
  @Test
  void aResizingRebalanceIsPlacedInTheSameRound() {
    try (TestCluster storm = withoutDaemon("default")) {
      storm.submit("t", 3, 3, Map.of());
      storm.round();
      Set<String> before = storm.workers("t").keySet();
      storm.submit("t", 6, 12, Map.of());
      storm.round();
      assertEquals(List.of(2, 2, 2, 2, 3, 3), storm.sizes("t"));
      assertTrue(
          Collections.disjoint(before, storm.workers("t").keySet()),
          "ports that were just left come last");
    }
  }

  @Test
  void underRasTheWorkersThatARebalanceLeftWholeRunOn() {
    try (TestCluster storm = withoutDaemon("ras")) {
      Map<String, Object> apart = Map.of("topology.ras.one.component.per.worker", true);
      storm.submit("t", 1, 3, apart);
      storm.round();
      Map<String, Set<Integer>> spouts = storm.workers("t");
      spouts.values().removeIf(tasks -> !tasks.equals(Set.of(13, 14)));
      assertEquals(1, spouts.size());
      storm.submit("t", 1, 12, apart);
      storm.round();
      assertEquals(List.of(2, 6, 6), storm.sizes("t"));
      assertTrue(storm.workers("t").entrySet().containsAll(spouts.entrySet()));
    }
  }

  @Test
  void underRasCapacityAndHeapAreHard() {
    try (TestCluster storm = withoutDaemon("ras")) {
      storm.submit("1-fits", 1, 6, Map.of("topology.component.cpu.pcore.percent", 100));
      storm.submit("2-no-room", 1, 6, Map.of("topology.component.cpu.pcore.percent", 100));
      storm.submit("3-over-the-cap", 1, 1, Map.of("topology.worker.max.heap.size.mb", 100));
      storm.submit(
          "4-no-gpu", 1, 1, Map.of("topology.component.resources.map", Map.of("gpu.count", 1)));
      storm.round();
      assertEquals(List.of(4, 4), storm.sizes("1-fits"));
      assertEquals(
          List.of(8, 3, 3),
          List.of(
              storm.unplaced("2-no-room"),
              storm.unplaced("3-over-the-cap"),
              storm.unplaced("4-no-gpu")));
      assertTrue(
          storm
              .cluster
              .getStatus("2-no-room")
              .startsWith("8 executors have no slot; stormbridge is in fallback: stormbridge.url"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"default", "ras"})
  void tagsTheLimitForEachHostAndIsolationHold(String rules) {
    try (TestCluster storm = withoutDaemon(rules)) {
      storm.submit("1-alone", 1, 1, Map.of("topology.isolate.machines", 1));
      storm.submit(
          "2-spread",
          4,
          12,
          Map.of(
              "topology.stormbridge.max.workers.per.host",
              1,
              "topology.worker.max.heap.size.mb",
              896));
      storm.submit("3-tagged", 1, 1, Map.of("topology.stormbridge.tags", "gpu"));
      storm.round();
      assertEquals(Set.of("a:1"), storm.workers("1-alone").keySet());
      assertEquals(Set.of("b:1", "c:1"), storm.workers("2-spread").keySet());
      assertEquals(3, storm.unplaced("3-tagged"));
    }
  }

  @Test
  void underRasConstraintsHoldAndNothingIsEvicted() {
    try (TestCluster storm = withoutDaemon("ras")) {
      storm.submit(
          "t",
          1,
          3,
          Map.of(
              "topology.ras.constraints",
              Map.of(
                  "bolt", Map.of("incompatibleComponents", "spout", "maxNodeCoLocationCnt", 1))));
      storm.round();
      Map<String, Set<Integer>> before = storm.workers("t");
      assertEquals(List.of(1, 1, 1, 2), storm.sizes("t"));
      storm.submit(
          "urgent",
          1,
          1,
          Map.of("topology.priority", 0, "topology.component.cpu.pcore.percent", 400));
      storm.round();
      assertEquals(before, storm.workers("t"));
      assertEquals(3, storm.unplaced("urgent"));
    }
  }

  @Test
  void withTooFewSlotsEveryTopologyRunsAndNoneIsRespreadLater() {
    try (TestCluster storm = withoutDaemon("default")) {
      storm.blacklist.addAll(List.of("host-b", "host-c"));
      storm.submit("first", 6, 12, Map.of());
      storm.submit("second", 6, 12, Map.of());
      storm.round();
      storm.blacklist.clear();
      storm.round();
      assertEquals(List.of(4, 5, 5), storm.sizes("first"));
      assertEquals(List.of(14), storm.sizes("second"));
    }
  }
}
