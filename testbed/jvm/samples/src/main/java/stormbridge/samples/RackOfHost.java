package stormbridge.samples;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.storm.networktopography.DNSToSwitchMapping;

/**
 * Puts the hosts named far-* in one rack, and the rest in another. Workers load the class too, for
 * shuffle, so it is in the topologies' jar.
 */
public final class RackOfHost implements DNSToSwitchMapping {
  /** Storm calls this by reflection. */
  public RackOfHost() {}

  @Override
  public Map<String, String> resolve(List<String> hosts) {
    return hosts.stream()
        .distinct()
        .collect(Collectors.toMap(host -> host, host -> host.startsWith("far-") ? "far" : "near"));
  }
}
