package stormbridge;

import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the daemon what became of its plans, and what the fallback did in its absence, so that the
 * assignment log holds what Nimbus really did.
 */
final class Reports {
  private static final Logger LOG = LoggerFactory.getLogger(Reports.class);
  private static final Gson GSON = new Gson();
  private static final int MAX_UNSENT = 256;

  private final DaemonClient daemon;
  private final BlockingDeque<JsonObject> unsent = new LinkedBlockingDeque<>(MAX_UNSENT);

  Reports(DaemonClient daemon) {
    this.daemon = daemon;
  }

  void applied(String planId) {
    add(report("applied", planId, ""));
  }

  void rejected(String planId, String cause) {
    add(report("rejected", planId, cause));
  }

  void fellBack(RoundView round, Changes changes, String cause) {
    JsonArray workers = new JsonArray();
    for (Changes.Worker assigned : changes.assigned) {
      JsonObject worker = new JsonObject();
      worker.addProperty("topology", assigned.topology.details.getName());
      worker.addProperty(
          "to",
          assigned.topology.hostOf(round.cluster, assigned.slot.getNodeId())
              + ":"
              + assigned.slot.getPort());
      worker.add("executors", GSON.toJsonTree(assigned.topology.numbered(assigned.executors)));
      worker.addProperty(
          "given_back", assigned.executors.equals(assigned.topology.former.get(assigned.slot)));
      workers.add(worker);
    }
    JsonObject report = report("fallback", "", cause);
    report.add("workers", workers);
    add(report);
  }

  private static JsonObject report(String outcome, String planId, String cause) {
    JsonObject report = new JsonObject();
    report.addProperty("outcome", outcome);
    report.addProperty("plan", planId);
    report.addProperty("cause", cause);
    report.addProperty("time_ms", System.currentTimeMillis());
    return report;
  }

  private void add(JsonObject report) {
    while (!unsent.offerLast(report)) {
      unsent.pollFirst(); // Nimbus's own log has it.
    }
  }

  /** Sends off Nimbus's thread. What fails is kept for after the daemon's next answer. */
  void send() {
    if (!unsent.isEmpty()) {
      daemon.inBackground(this::drain);
    }
  }

  private synchronized void drain() {
    for (JsonObject report = unsent.pollFirst(); report != null; report = unsent.pollFirst()) {
      try {
        daemon.post("/v1/reports", report.toString());
      } catch (IOException | RuntimeException e) {
        LOG.debug("The stormbridge daemon did not take a report", e);
        unsent.offerFirst(report);
        return;
      }
    }
  }
}
