package stormbridge.output;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.ShellComponent;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.testing.FeederBatchSpout;
import org.junit.jupiter.api.Test;

class OutputBackupTest {
  private static StormTopology words() {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("read", new TestWordSpout());
    builder.setBolt("count", new TestWordCounter()).shuffleGrouping("read");
    return builder.createTopology();
  }

  private static void assertRefused(StormTopology topology, String words) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> OutputBackup.wrap(topology))
            .getMessage();
    assertTrue(message.contains(words), message);
  }

  @Test
  void leavesItsArgumentAlone() {
    StormTopology built = words();
    StormTopology before = built.deepCopy();
    OutputBackup.wrap(built);
    assertEquals(before, built);
  }

  @Test
  void refusesWhatItCannotWrapWithTheCause() {
    assertRefused(OutputBackup.wrap(words()), "wrapped already");

    StormTopology shell = words();
    shell
        .get_bolts()
        .get("count")
        .set_bolt_object(ComponentObject.shell(new ShellComponent("python", "count.py")));
    assertRefused(shell, "count is not a Java object");

    TridentTopology trident = new TridentTopology();
    trident.newStream("read", new FeederBatchSpout(List.of("word")));
    assertRefused(trident.build(), "Trident");
  }
}
