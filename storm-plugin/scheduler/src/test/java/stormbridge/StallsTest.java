package stormbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.scheduler.WorkerSlot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StallsTest {
  private long nowSecs;

  /** Storm's period is 10 s and its timeout 30 s. Port 1 is on offer, and port 9 is not. */
  @ParameterizedTest
  @CsvSource({
    "9, 1000 1010 1020, ---",
    "9, 0 10 50 60 70 80 90, --HHH--",
    "9, 0 40 80 120 160 200, -HHH-H",
    "1, 0 10 50 60, ----"
  })
  void aWorkerThatSeemsDeadIsHeldForOneTimeoutAfterAGap(long port, String roundSecs, String want) {
    try (TestCluster storm =
        new TestCluster(
            Map.of("stormbridge.replaces", "default", "stormbridge.url", "not a url"))) {
      storm.submit("t", 1, 1, Map.of());
      storm.round();
      Assignment stored = new Assignment();
      stored.set_executor_node_port(
          new HashMap<>(Map.of(List.of(1L, 12L), new NodeInfo("a", Set.of(port)))));
      Stalls stalls = new Stalls(storm.conf, id -> stored, () -> TimeUnit.SECONDS.toNanos(nowSecs));
      RoundView.Memory memory = null;
      StringBuilder held = new StringBuilder();
      for (String secs : roundSecs.split(" ")) {
        nowSecs = Long.parseLong(secs);
        storm.cluster.unassign("t");
        RoundView round = new RoundView(storm.cluster, memory, Set.of());
        boolean isHeld = stalls.hold(round);
        assertEquals(isHeld ? 2 : 3, storm.unplaced("t"));
        held.append(isHeld ? 'H' : '-');
        memory = round.remember();
      }
      assertEquals(want, held.toString());
    }
  }

  @Test
  void aNimbusThatHasLostTheLeadUnawaresIsLeftWithNothingToWrite() {
    try (TestCluster storm =
        new TestCluster(
            Map.of("stormbridge.replaces", "default", "stormbridge.url", "not a url"))) {
      storm.submit("t", 1, 1, Map.of());
      storm.round();
      Map<String, Set<Integer>> before = storm.workers("t");
      Assignment newLeaders = new Assignment();
      newLeaders.set_executor_node_port(Map.of(List.of(1L, 12L), new NodeInfo("b", Set.of(2L))));
      RoundView.Memory memory = new RoundView(storm.cluster, null, Set.of()).remember();
      storm.supervisors.remove("a");
      storm.round();
      storm.cluster.unassign("t");
      new Stalls(storm.conf, id -> newLeaders, () -> Long.MAX_VALUE)
          .hold(new RoundView(storm.cluster, memory, Set.of()));
      assertEquals(
          before.keySet(),
          storm.cluster.getUsedSlots().stream().map(WorkerSlot::getId).collect(Collectors.toSet()));
    }
  }
}
