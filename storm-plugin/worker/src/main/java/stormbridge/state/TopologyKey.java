package stormbridge.state;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.cluster.ClusterStateContext;
import org.apache.storm.cluster.ClusterUtils;
import org.apache.storm.cluster.DaemonType;
import org.apache.storm.cluster.IStateStorage;
import org.apache.storm.generated.Credentials;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;
import stormbridge.common.Token;

/** Reads the key that the shim puts among a topology's credentials, as a worker reads those. */
final class TopologyKey {
  /** By topology id, so that a worker's tasks share one session with ZooKeeper. */
  private static final Map<String, String> KNOWN = new HashMap<>();

  private TopologyKey() {}

  static synchronized String of(TopologyContext context) throws IOException {
    if (!KNOWN.containsKey(context.getStormId())) {
      KNOWN.put(context.getStormId(), read(context));
    }
    return KNOWN.get(context.getStormId());
  }

  static synchronized void forget(TopologyContext context) {
    KNOWN.remove(context.getStormId());
  }

  private static String read(TopologyContext context) throws IOException {
    Credentials credentials;
    ClusterStateContext asWorker = new ClusterStateContext(DaemonType.WORKER, context.getConf());
    try (IStateStorage storage =
        ClusterUtils.mkStateStorage(Utils.readStormConfig(), context.getConf(), asWorker)) {
      credentials =
          ClusterUtils.mkStormClusterState(storage, null, asWorker)
              .credentials(context.getStormId(), null);
    } catch (Exception e) {
      throw new IOException("the topology's credentials cannot be read: " + e, e);
    }
    String key = credentials == null ? null : credentials.get_creds().get(Token.BACKUP_KEY);
    if (key == null) {
      throw new IOException(
          "Nimbus has not given the topology its key; it needs stormbridge's shim, and"
              + " stormbridge.agent.token.file in its storm.yaml");
    }
    return key;
  }
}
