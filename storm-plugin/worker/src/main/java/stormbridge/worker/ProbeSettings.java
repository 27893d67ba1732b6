package stormbridge.worker;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import stormbridge.common.Connections;
import stormbridge.common.Numbers;

/**
 * Where the probe reports. The supervisor's storm.yaml comes first, since an operator can still
 * change it; a topology has the copy of Nimbus's that was made when it was submitted.
 */
final class ProbeSettings {
  private static final String PREFIX = "stormbridge.probe.";

  final List<String> hosts;
  final int port;
  final String tokenFile;
  final long periodMillis;
  final Connections connections;

  ProbeSettings(Map<String, Object> supervisorConf, Map<String, Object> topologyConf) {
    Map<String, Object> conf = new HashMap<>(topologyConf);
    supervisorConf.forEach((key, value) -> conf.put(key, value == null ? conf.get(key) : value));
    Object named = conf.get(PREFIX + "hosts");
    named = named == null ? conf.get("nimbus.seeds") : named;
    List<?> listed = named instanceof List ? (List<?>) named : Collections.singletonList(named);
    hosts = listed.stream().map(host -> host.toString().trim()).collect(Collectors.toList());
    connections = new Connections(supervisorConf, topologyConf);
    port = Numbers.read(conf, PREFIX + "port", 6681);
    periodMillis = 1000L * Numbers.read(conf, PREFIX + "period.secs", 10);
    if (conf.get(PREFIX + "token.file") == null) {
      throw new IllegalArgumentException(PREFIX + "token.file is not set");
    }
    tokenFile = conf.get(PREFIX + "token.file").toString();
  }
}
