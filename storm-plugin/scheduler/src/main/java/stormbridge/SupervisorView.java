package stormbridge;

import java.util.Objects;
import org.apache.storm.scheduler.SupervisorDetails;

/** One supervisor at the start of a round. */
final class SupervisorView {
  final SupervisorDetails details;
  final String rack;
  final boolean blacklisted;
  final boolean greylisted;

  /** As the daemon last told. */
  final boolean cordoned;

  SupervisorView(
      SupervisorDetails details,
      String rack,
      boolean blacklisted,
      boolean greylisted,
      boolean cordoned) {
    this.details = details;
    this.rack = rack;
    this.blacklisted = blacklisted;
    this.greylisted = greylisted;
    this.cordoned = cordoned;
  }

  /** Whether a snapshot would say the same of both. The other may be null. */
  boolean isAs(SupervisorView other) {
    return other != null
        && blacklisted == other.blacklisted
        && greylisted == other.greylisted
        && cordoned == other.cordoned
        && Objects.equals(rack, other.rack)
        && Objects.equals(details.getHost(), other.details.getHost())
        && Objects.equals(details.getSchedulerMeta(), other.details.getSchedulerMeta())
        && details.getAllPorts().equals(other.details.getAllPorts())
        && details
            .getTotalResources()
            .toNormalizedMap()
            .equals(other.details.getTotalResources().toNormalizedMap());
  }
}
