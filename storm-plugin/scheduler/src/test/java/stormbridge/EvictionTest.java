package stormbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The one way in which a reply can stop a topology that runs whole. */
class EvictionTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ras       | new   | true  |
      isolation | new   | true  |
      default   | new   | true  | these rules evict nothing
      ras       | new   | false | evicted for no topology that waits and is then placed
      ras       | old   | true  | evicted for no topology that waits and is then placed
      ras       | ghost | true  | evicted for no topology that waits and is then placed
      """)
  void itMustBeForATopologyThatThenRuns(
      String rules, String evictedFor, boolean isPlaced, String refusal) throws IOException {
    try (FakeDaemon daemon = new FakeDaemon();
        TestCluster storm =
            new TestCluster(
                Map.of("stormbridge.replaces", rules, "stormbridge.url", daemon.url()))) {
      storm.submit("old", 1, 1, Map.of());
      storm.round();
      storm.submit("new", 1, 1, Map.of());
      String assign =
          "'assign': [{'supervisor': 'a', 'port': 1, 'executors': {'bolt': [0], 'spout': [0, 1]}}]";
      daemon.answer(
          "{'protocol': 1, 'topologies': {'old': {'incomplete': true, 'evicted_for': '%s', 'free': [{'supervisor': 'a', 'port': 1}]}, 'new': {%s}}}"
              .formatted(evictedFor, isPlaced ? assign : "'incomplete': true"));
      storm.round();
      assertEquals(Set.of("a:1"), storm.workers(refusal == null ? "new" : "old").keySet());
      assertEquals(refusal == null ? 3 : 0, storm.unplaced("old"));
      assertTrue(
          refusal == null || storm.cluster.getStatus("old").contains(refusal),
          storm.cluster.getStatus("old"));
    }
  }
}
