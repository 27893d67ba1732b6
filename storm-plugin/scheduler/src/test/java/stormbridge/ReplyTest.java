package stormbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.scheduler.WorkerSlot;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the daemon answers, Nimbus lives, what runs stays, and what is new runs. */
@Timeout(30)
class ReplyTest {
  private static final String ALL = "'executors': {'bolt': [0], 'spout': [0, 1]}";
  private static final Map<String, Set<Integer>> OLD = Map.of("a:1", Set.of(1, 13, 14));

  private FakeDaemon daemon;
  private TestCluster storm;

  /** Leaves "old" running on a:1, and "new" waiting. */
  @BeforeEach
  void start() throws IOException {
    daemon = new FakeDaemon();
    storm =
        new TestCluster(
            Map.of(
                "stormbridge.replaces",
                "default",
                "stormbridge.url",
                daemon.url(),
                "stormbridge.deadline.ms",
                1500));
    storm.submit("old", 1, 1, Map.of());
    storm.round();
    assertEquals(OLD, storm.workers("old"));
    storm.submit("new", 1, 1, Map.of());
    storm.blacklist.add("host-c");
  }

  @AfterEach
  void stop() {
    storm.close();
    daemon.close();
  }

  private void answer(String forOld, String forNew) {
    daemon.answer(
        "{'protocol': 1, 'plan': 'p1', 'topologies': {'old': {"
            + forOld
            + "}, 'new': {"
            + forNew
            + "}}}");
  }

  private void assertFellBack(String cause) {
    assertEquals(OLD, storm.workers("old"));
    assertEquals(Map.of("b:1", Set.of(1, 13, 14)), storm.workers("new"));
    assertEquals(2, storm.fallbackRounds());
    assertTrue(storm.cluster.getStatus("new").contains(cause), storm.cluster.getStatus("new"));
  }

  @Test
  void aGoodReplyIsAppliedAndReportedAfterWhatTheDaemonMissed() throws InterruptedException {
    answer(
        "'status': 'fine'",
        "'status': '<b>\\n', 'assign': [{'supervisor': 'b', 'port': 4, " + ALL + "}]");
    storm.round();
    assertEquals(Map.of("b:4", Set.of(1, 13, 14)), storm.workers("new"));
    assertEquals("?b>? [plan p1]", storm.cluster.getStatus("new"));
    assertEquals("fine [the fallback]", storm.cluster.getStatus("old"));
    assertTrue(daemon.reports.take().matches(".*\"fallback\".*\"to\":\"host-a:1\".*"));
    assertTrue(daemon.reports.take().startsWith("{\"outcome\":\"applied\",\"plan\":\"p1\""));
  }

  /**
   * Assigning to a full node, or freeing a stale slot, crashes Nimbus (apache/storm #5205, #4200).
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      a:1 is occupied            | {'supervisor': 'a', 'port': 1, 'executors': {'spout': [1]}}
      b:4 is occupied            | {'supervisor': 'b', 'port': 4, 'executors': {'spout': [1]}}
      a:9 is not a slot on offer | {'supervisor': 'a', 'port': 9, 'executors': {'spout': [1]}}
      z:1 is not a slot on offer | {'supervisor': 'z', 'port': 1, 'executors': {'spout': [1]}}
      host-c is blacklisted      | {'supervisor': 'c', 'port': 1, 'executors': {'spout': [1]}}
      is placed twice            | {'supervisor': 'a', 'port': 2, 'executors': {'spout': [0, 1]}}
      spout[2] does not exist    | {'supervisor': 'a', 'port': 2, 'executors': {'spout': [1, 2]}}
      ghost[0] does not exist    | {'supervisor': 'a', 'port': 2, 'executors': {'ghost': [0]}}
      a worker has no executors  | {'supervisor': 'a', 'port': 2}
      NullPointerException       | null
      """)
  void oneBadWorkerRejectsTheWholeReply(String cause, String worker) {
    answer(
        "",
        "'assign': [{'supervisor': 'b', 'port': 4, 'executors': {'bolt': [0], 'spout': [0]}}, "
            + worker
            + "]");
    storm.round();
    assertFellBack(cause);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      3 executors would have no slot | ``                                        | ``
      nothing may be moved           | 'free': [{'supervisor': 'a', 'port': 1}]  | 'incomplete': true
      a:1 is not its to free         | ``                                        | 'free': [{'supervisor': 'a', 'port': 1}]
      """)
  void aReplyCannotStopOrStrandATopology(String cause, String forOld, String forNew) {
    answer(forOld, forNew);
    storm.round();
    assertFellBack(cause);
  }

  @Test
  void aMoveReplacesHealthyWorkersAndStrandsNone() {
    String free = "'moved': true, 'free': [{'supervisor': 'a', 'port': 1}]";
    answer(free + ", 'incomplete': true", "'incomplete': true");
    storm.round();
    assertFellBack("3 executors would have no slot");
    answer(free + ", 'assign': [{'supervisor': 'b', 'port': 3, " + ALL + "}]", "");
    storm.round();
    assertEquals(Set.of("b:3"), storm.workers("old").keySet());
  }

  @Test
  void theFallbackKeepsTheLastCordonsAndTellsThem() {
    daemon.answer(
        "{'protocol': 1, 'cordoned': ['host-b'], 'topologies': {'old': {}, 'new': {'incomplete': true}}}");
    storm.round();
    daemon.answer("nonsense");
    storm.round();
    assertEquals(Set.of("a:2"), storm.workers("new").keySet());
    assertTrue(daemon.lastRound.contains("\"cordoned\":true"));
  }

  @ParameterizedTest
  @CsvSource({
    "default, shadow,",
    "ras, ' Shadow',",
    "isolation, shadow,",
    "isolation, shadow, other",
    "default, shadwo,"
  })
  void inShadowModeTheOldSchedulerDecides(String rules, String mode, String isolated)
      throws InterruptedException {
    answer("", "'assign': [{'supervisor': 'b', 'port': 4, " + ALL + "}]");
    daemon.lastRound = null;
    try (TestCluster shadowed =
        new TestCluster(
            Map.of(
                "stormbridge.replaces",
                rules,
                "stormbridge.mode",
                mode,
                "stormbridge.url",
                daemon.url(),
                "isolation.scheduler.machines",
                isolated == null ? Map.of() : Map.of(isolated, 1)))) {
      shadowed.submit("new", 1, 1, Map.of());
      shadowed.round();
      assertEquals(0, shadowed.unplaced("new"));
      assertEquals(0, shadowed.fallbackRounds());
      assertFalse(String.valueOf(shadowed.cluster.getStatus("new")).contains("stormbridge"));
      while (daemon.lastRound == null) {
        Thread.sleep(10);
      }
      assertTrue(daemon.lastRound.contains("\"stormbridge.mode\":\"shadow\""));
    }
  }

  @Test
  void aReplyCannotLeaveARebalancedTopologyWithNothing() {
    storm.submit("old", 1, 1, Map.of());
    answer("'incomplete': true", "'incomplete': true");
    storm.round();
    assertFellBack("its workers would all be stopped");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "null",
        "[]",
        "{}",
        "<html>",
        "{'protocol': 2}",
        "{'protocol': 1}",
        "{'protocol': 1, 'topologies': null}",
        "{'protocol': 1, 'topologies': {'old'"
      })
  void nonsense(String text) {
    daemon.answer(text);
    storm.round();
    assertFellBack("in fallback");
  }

  @ParameterizedTest
  @CsvSource({"1, 100, no reply within 1500 ms", "1000000, 0, the reply is too long"})
  void aReplyThatNeverEnds(int chunkBytes, int pauseMillis, String cause) {
    daemon.handler =
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          while (!Thread.interrupted()) {
            exchange.getResponseBody().write(new byte[chunkBytes]);
            exchange.getResponseBody().flush();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pauseMillis));
          }
        };
    storm.round();
    assertFellBack(cause);
  }

  @Test
  void anInterruptDoesNotEndNimbussTimer() {
    daemon.handler = exchange -> {};
    Thread.currentThread().interrupt();
    storm.round();
    assertFalse(Thread.interrupted());
    assertFellBack("no reply");
  }

  @Test
  void changesThatStormRefusesHalfwayAreUndone() {
    storm.round();
    RoundView round = new RoundView(storm.cluster, null, Set.of());
    TopologyView old = round.topologies.get("old");
    Changes changes = new Changes();
    changes.free(old, new WorkerSlot("a", 1));
    changes.assign(old, new WorkerSlot("a", 2), old.details.getExecutors());
    changes.assign(old, new WorkerSlot("b", 1), Set.of());
    assertThrows(RuntimeException.class, () -> changes.apply(storm.cluster));
    assertEquals(
        Set.of(new WorkerSlot("a", 1), new WorkerSlot("b", 1)), storm.cluster.getUsedSlots());
    assertEquals(0, storm.unplaced("old") + storm.unplaced("new"));
  }

  @Test
  void aRoundSaysOnlyWhatChangedUnlessTheDaemonHasForgotten() {
    storm.round();
    daemon.answer("{'protocol': 1, 'base': 'b1', 'topologies': {'old': {}, 'new': {}}}");
    storm.round();
    storm.round();
    assertTrue(
        daemon.lastChanges.contains("\"supervisors\":[],\"topologies\":[]"), daemon.lastChanges);

    storm.loseHost("b");
    storm.blacklist.clear();
    daemon.knowsBase = false;
    storm.round();
    assertTrue(
        daemon.lastChanges.matches(
            ".*\"gone_supervisors\":\\[\"b\"].*\"id\":\"c\".*\"id\":\"new\".*"),
        daemon.lastChanges);
    assertFalse(daemon.lastChanges.contains("\"old\""), daemon.lastChanges);
    assertTrue(
        daemon.lastRound.matches(".*\"id\":\"old\".*\"gone_hosts\":\\{\"b\".*"), daemon.lastRound);
  }

  @Test
  void onlySchedulingKeysLeaveNimbus() {
    storm.submit(
        "new",
        5,
        1,
        Map.of(
            "db.password",
            "hunter2",
            "topology.stormbridge.key",
            "hunter2",
            "topology.worker.childopts",
            "-Xmx1g -Dpassword=hunter2 -Xmx512m",
            "topology.component.cpu.pcore.percent",
            -1));
    storm.round();
    assertFalse(daemon.lastRound.contains("hunter2"), daemon.lastRound);
    for (String expected :
        new String[] {
          "'topology.worker.childopts':'-Xmx512m'",
          "'topology.workers':5",
          "'grouping':'global'",
          "'cpu':0.0",
          "'meta':{'price':'0.5'},'blacklisted':true",
          "'stormbridge.heap.follows.packing':false"
        }) {
      assertTrue(
          daemon.lastRound.contains(expected.replace('\'', '"')),
          expected + " in " + daemon.lastRound);
    }
  }
}
