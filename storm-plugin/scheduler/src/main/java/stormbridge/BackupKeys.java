package stormbridge;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.storm.Config;
import org.apache.storm.generated.Credentials;
import org.apache.storm.generated.NotAliveException;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.utils.NimbusClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import stormbridge.common.Token;

/**
 * Gives each stateful topology the key to its own copies, as one of its Storm credentials. A
 * credential plugin would not do: Nimbus asks those only if the submitter sent credentials too.
 */
final class BackupKeys {
  private static final Logger LOG = LoggerFactory.getLogger(BackupKeys.class);
  private static final int THRIFT_TIMEOUT_MILLIS = 10_000;

  private final Map<String, Object> conf;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(DaemonClient.threads("stormbridge-keys"));

  /** Those of the last round, until the thread has taken them. Only the leader has rounds. */
  private volatile List<TopologyDetails> stateful = Collections.emptyList();

  /** By topology id. A key changes with the token. */
  private Map<String, String> given = Collections.emptyMap();

  private String lastFailure;

  BackupKeys(Map<String, Object> nimbusConf) {
    conf = new HashMap<>(nimbusConf);
    conf.put(Config.STORM_THRIFT_SOCKET_TIMEOUT_MS, THRIFT_TIMEOUT_MILLIS);
    Object tokenFile = conf.get("stormbridge.agent.token.file");
    if (tokenFile != null) {
      thread.scheduleWithFixedDelay(() -> give("" + tokenFile), 0, 500, TimeUnit.MILLISECONDS);
    }
  }

  void offer(Topologies topologies) {
    List<TopologyDetails> found = new ArrayList<>();
    for (TopologyDetails topology : topologies) {
      if (topology.getTopology().get_spouts().containsKey("$checkpointspout")) {
        found.add(topology);
      }
    }
    stateful = found;
  }

  /** As agent/keys.go makes it. */
  static String key(String token, String owner, String name) throws GeneralSecurityException {
    Base64.Encoder encoder = Base64.getUrlEncoder().withoutPadding();
    String text = "topology";
    for (String part : new String[] {owner, name}) {
      text += "." + encoder.encodeToString(part.getBytes(StandardCharsets.UTF_8));
    }
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(token.getBytes(StandardCharsets.UTF_8), "HmacSHA256"));
    return text + "." + encoder.encodeToString(mac.doFinal(text.getBytes(StandardCharsets.UTF_8)));
  }

  private void give(String tokenFile) {
    List<TopologyDetails> topologies = stateful;
    stateful = Collections.emptyList();
    if (topologies.isEmpty()) {
      return;
    }
    Map<String, String> now = new HashMap<>();
    for (TopologyDetails topology : topologies) {
      try {
        String owner = topology.getTopologySubmitter();
        String key = key(Token.read(tokenFile), owner, topology.getName());
        if (!key.equals(given.get(topology.getId()))) {
          Credentials credentials = new Credentials(new HashMap<>());
          credentials.put_to_creds(Token.BACKUP_KEY, key);
          credentials.set_topoOwner(owner); // Nimbus refuses it if the name is now another's.
          NimbusClient.withConfiguredClient(
              nimbus -> nimbus.uploadNewCredentials(topology.getName(), credentials), conf);
        }
        now.put(topology.getId(), key);
      } catch (NotAliveException e) {
        LOG.debug("A stateful topology is gone", e);
      } catch (Throwable t) { // Anything that escaped would end the schedule.
        if (!t.toString().equals(lastFailure) && !thread.isShutdown()) {
          LOG.warn("stormbridge cannot give {} its key, and keeps trying", topology.getId(), t);
        }
        lastFailure = t.toString();
      }
    }
    given = now;
  }

  void close() {
    thread.shutdownNow();
  }
}
