package stormbridge.merge;

import org.apache.storm.StormSubmitter;
import org.apache.storm.utils.Utils;

/** Submits the topology in a jar that `stormbridge merge` made. */
public final class Submit {
  private Submit() {}

  /** Takes another name for the topology, or nothing. */
  public static void main(String[] args) throws Exception {
    JobJar merged = JobJar.read(JobJar.given());
    StormSubmitter.submitTopology(
        args.length > 0 ? args[0] : merged.name, Utils.parseJson(merged.conf), merged.topology);
  }
}
