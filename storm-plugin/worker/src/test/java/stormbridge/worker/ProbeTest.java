package stormbridge.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.utils.Utils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

class ProbeTest {
  /** Task 1 is ours, and shares its worker with task 2. */
  private static final Map<Integer, String> COMPONENTS = Map.of(1, "parse", 2, "total", 3, "total");

  @TempDir Path folder;
  private final BlockingQueue<String> reports = new LinkedBlockingQueue<>();
  private final BlockingQueue<String> counts = new LinkedBlockingQueue<>();
  private final Probe probe = new Probe();
  private HttpServer daemon;
  private Map<String, Object> conf;
  private TopologyContext context;

  @BeforeEach
  void setUp(TestInfo test) throws Exception {
    daemon = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    daemon.createContext(
        "/v1/probes",
        call -> {
          if ("Bearer a-token".equals(call.getRequestHeaders().getFirst("Authorization"))) {
            reports.add(new String(call.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
          }
          call.sendResponseHeaders(500, -1); // It must keep reporting, whatever it hears.
          call.close();
        });
    daemon.createContext(
        "/v1/counts",
        call -> {
          counts.add(new String(call.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
          call.sendResponseHeaders(202, -1);
          call.close();
        });
    daemon.start();
    conf = Utils.readDefaultConfig();
    conf.put("stormbridge.probe.hosts", List.of("127.0.0.1"));
    conf.put("stormbridge.probe.port", daemon.getAddress().getPort());
    conf.put("stormbridge.probe.period.secs", 1);
    conf.put(
        "stormbridge.probe.token.file",
        Files.writeString(folder.resolve("token"), "a-token\r\n", StandardCharsets.UTF_16)
            .toString());
    context = contextOf(1, test.getDisplayName());
    Thread.currentThread().setName("Thread-9-parse-executor[1, 1]");
  }

  private TopologyContext contextOf(int task, String topologyId) {
    return new TopologyContext(
        new TopologyBuilder().createTopology(),
        conf,
        COMPONENTS,
        Map.of("parse", List.of(1), "total", List.of(2, 3)),
        null,
        null,
        topologyId,
        null,
        null,
        task,
        6700,
        List.of(-1, 1, 2),
        null,
        null,
        null,
        null,
        null,
        null);
  }

  private BoltExecuteInfo executedFrom(int task) {
    return new BoltExecuteInfo(new TupleImpl(context, List.of(), "total", task, "default"), 1, -1L);
  }

  @AfterEach
  void tearDown() {
    probe.cleanup();
    daemon.stop(0);
  }

  private void emit(String stream, Object value, Integer task) {
    probe.emit(new EmitInfo(List.of(value), stream, 1, Collections.singletonList(task)));
  }

  /** The first may have been written before the caller's last count. */
  private JsonObject executorInTheNextReport() throws InterruptedException {
    reports.clear();
    reports.poll(1, TimeUnit.MINUTES);
    JsonObject report = JsonParser.parseString(reports.poll(1, TimeUnit.MINUTES)).getAsJsonObject();
    return report.getAsJsonArray("executors").get(0).getAsJsonObject();
  }

  @Test
  void itCountsByEdgeAndSizesWhatItCanWithoutSendingAnyValue() throws Exception {
    probe.prepare(conf, context);
    List<Object> endless = new ArrayList<>();
    endless.add(endless);
    for (int round = 0; round < 2; round++) {
      emit(new String("default"), "secret".repeat(100), 2);
      emit("default", "secret".repeat(100), 3);
      emit("unserialisable", new Thread(), 2);
      emit("endless", endless, 2);
      emit("unheard", "", null);
      probe.boltExecute(executedFrom(2));
      executorInTheNextReport();
    }
    JsonObject executor = executorInTheNextReport();
    assertEquals(2, executor.get("executed").getAsInt());
    assertTrue(executor.get("cpu_ns").getAsLong() > 0);
    assertEquals(3, executor.getAsJsonArray("sent").size());
    JsonObject edge = executor.getAsJsonArray("sent").get(0).getAsJsonObject();
    assertEquals("total", edge.get("to").getAsString());
    assertEquals(
        List.of(4, 2, 1),
        List.of(
            edge.get("tuples").getAsInt(),
            edge.get("remote").getAsInt(),
            edge.get("sized").getAsInt()));
    assertEquals(630, edge.get("sized_bytes").getAsInt(), 5);
    assertFalse(executor.toString().contains("secret"));
  }

  @Test
  void whileTheDaemonAsksItCountsAllButTicksAndOutputBackupsMessages() throws Exception {
    probe.prepare(conf, context);
    emit("default", "", 2);
    emit("__ack_init", "", 3);
    emit("__ack_init", "", 3);
    probe.spoutAck(null);
    probe.boltExecute(executedFrom(2));
    probe.boltExecute(executedFrom(-1));
    emit("$backup", "", 2);
    probe.boltExecute(
        new BoltExecuteInfo(new TupleImpl(context, List.of(), "total", 2, "$backup"), 1, -1L));
    new Probe().prepare(conf, contextOf(2, context.getStormId()));
    for (int i = 0; i < 3; i++) {
      assertTrue(
          counts
              .poll(1, TimeUnit.MINUTES)
              .endsWith(
                  "\"sent\":3,\"executed\":1,\"pending\":1,\"tracked_spouts\":1,\"untracked_spouts\":0}"));
    }
  }

  @Test
  void aValueThatCannotBeSerialisedLeavesItsSizeUnknown() {
    List<Object> endless = new ArrayList<>();
    endless.add(endless);
    for (Object value : List.of(new Thread(), endless, new byte[5 << 20])) {
      Sizer sizer = new Sizer();
      sizer.open(conf);
      TaskCounts.Outlet outlet = new TaskCounts.Outlet("default", 2);
      sizer.sample(List.of(value), outlet);
      assertEquals(0, outlet.sizedTuples);
    }
  }

  @Test
  void aFaultTurnsItOffAndDoesNotReachStorm() throws Exception {
    new Probe().prepare(conf, null);
    probe.prepare(conf, context);
    emit("default", "", 99);
    emit("default", "", 2);
    assertNull(reports.poll(2, TimeUnit.SECONDS));
  }

  @Test
  void theSupervisorsSettingsWinAndTheSeedsAreTheDefaultHosts() {
    Map<String, Object> atSubmit =
        Map.of("stormbridge.probe.token.file", "/a", "nimbus.seeds", List.of("old"));
    ProbeSettings settings =
        new ProbeSettings(Map.of("nimbus.seeds", List.of("n1", "n2")), atSubmit);
    assertEquals(List.of("n1", "n2"), settings.hosts);
    assertEquals(6681, settings.port);
    assertThrows(
        IllegalArgumentException.class,
        () -> new ProbeSettings(Map.of("stormbridge.probe.period.secs", 0), atSubmit));
  }
}
