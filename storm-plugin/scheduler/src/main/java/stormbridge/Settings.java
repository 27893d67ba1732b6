package stormbridge;

import java.util.Locale;
import java.util.Map;
import org.apache.storm.DaemonConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import stormbridge.common.Connections;

/** The cluster's settings, from Nimbus's conf alone. */
final class Settings {
  private static final Logger LOG = LoggerFactory.getLogger(Settings.class);
  private static final int DEFAULT_DEADLINE_MILLIS = 3000;
  private static final String MODE = "stormbridge.mode";

  final Rules rules;

  /** Set if the scheduler that is to be replaced still decides. */
  final boolean isShadow;

  final String url;
  final Connections connections;
  final int deadlineMillis;

  /**
   * The path of the token's file, or null. The conf never holds a token: Storm logs and copies it.
   */
  final String tokenFile;

  final Map<String, Object> clusterConfig;

  Settings(Map<String, Object> conf) {
    rules = rules(conf.get("stormbridge.replaces"));
    Object configuredUrl = conf.get("stormbridge.url");
    url =
        configuredUrl == null
            ? "http://127.0.0.1:6680"
            : configuredUrl.toString().trim().replaceAll("/+$", "");
    connections = new Connections(conf, conf);
    Object configuredFile = conf.get("stormbridge.token.file");
    tokenFile = configuredFile == null ? null : configuredFile.toString();
    deadlineMillis = deadlineMillis(conf.get("stormbridge.deadline.ms"));
    clusterConfig = SchedulingKeys.ofCluster(conf);
    isShadow = isShadow(conf.get(MODE));
    if (isShadow) {
      clusterConfig.put(MODE, "shadow");
    }
    if (rules != Rules.ISOLATION) { // A leftover, which no other scheduler reads.
      clusterConfig.remove(DaemonConfig.ISOLATION_SCHEDULER_MACHINES);
    }
  }

  private static Rules rules(Object replaces) {
    String name = replaces == null ? "" : replaces.toString().trim().toLowerCase(Locale.ROOT);
    for (Rules rules : Rules.values()) {
      if (rules.toString().equals(name)) {
        return rules;
      }
    }
    String problem =
        replaces == null
            ? "stormbridge.replaces is not set."
            : "stormbridge.replaces is \""
                + replaces
                + "\", a scheduler whose rules stormbridge does not keep.";
    throw new IllegalArgumentException(
        problem
            + " In storm.yaml, add \"stormbridge.replaces: default\" if storm.scheduler was unset,"
            + " \"stormbridge.replaces: ras\" if it was the Resource Aware Scheduler,"
            + " or \"stormbridge.replaces: isolation\" if it was the isolation scheduler."
            + " For any other scheduler, set storm.scheduler back to it.");
  }

  /** A slip must not hand us a cluster that was only to be watched. */
  private static boolean isShadow(Object value) {
    String mode = value == null ? "propose" : value.toString().trim().toLowerCase(Locale.ROOT);
    if (!mode.matches("shadow|propose|auto")) {
      LOG.error("{}: want shadow, propose or auto, got {}; using shadow", MODE, value);
    }
    return !mode.matches("propose|auto");
  }

  private static int deadlineMillis(Object value) {
    if (value == null) {
      return DEFAULT_DEADLINE_MILLIS;
    }
    if (value.toString().matches("[1-9][0-9]{0,5}")) {
      return Integer.parseInt(value.toString());
    }
    LOG.error(
        "stormbridge.deadline.ms: want 1 to 999999, got {}; using {}",
        value,
        DEFAULT_DEADLINE_MILLIS);
    return DEFAULT_DEADLINE_MILLIS;
  }
}
