package stormbridge.apps;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.zip.CRC32;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Cleans sensor readings, in the shape of RIoTBench's ETL chain. */
final class SensorEtl {
  private static final int SENSORS = 2000;
  private static final List<String> QUANTITIES =
      List.of("temperature", "humidity", "light", "dust", "air_quality");

  private SensorEtl() {}

  static StormTopology build(Sizes sizes) {
    sizes.spout("read", SensorEtl::message, "senml");
    sizes.bolt("parse", new Parse()).shuffleGrouping("read");
    sizes.bolt("range", new BlankOutliers()).shuffleGrouping("parse");
    sizes.bolt("bloom", new KeepKnownSensors()).shuffleGrouping("range");
    sizes.bolt("interpolate", new Interpolate()).fieldsGrouping("bloom", new Fields("sensor"));
    sizes.bolt("annotate", new Annotate()).shuffleGrouping("interpolate");
    sizes.bolt("publish", new Publish()).shuffleGrouping("annotate");
    return sizes.builder.createTopology();
  }

  /** One sensor in twenty is not registered, and one reading in eleven is out of range. */
  private static List<Object> message(SplittableRandom random) {
    StringJoiner readings = new StringJoiner(",", "[", "]");
    for (String quantity : QUANTITIES) {
      readings.add(
          String.format(
              Locale.ROOT, "{\"n\":\"%s\",\"v\":%.2f}", quantity, random.nextDouble(110)));
    }
    String sensor = "sensor-" + random.nextInt(SENSORS * 21 / 20);
    return List.of("{\"bn\":\"" + sensor + "\",\"e\":" + readings + "}");
  }

  /** A step whose tuple is a sensor and its readings. */
  private abstract static class ReadingStep extends Step {
    private static final long serialVersionUID = 1;

    ReadingStep() {
      super("sensor", "temperature", "humidity", "light", "dust", "air_quality");
    }
  }

  private static final class Parse extends ReadingStep {
    private static final long serialVersionUID = 1;

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      Map<?, ?> message = (Map<?, ?>) JSONValue.parse(input.getString(0));
      Values values = new Values(message.get("bn"));
      for (Object reading : (List<?>) message.get("e")) {
        values.add(((Number) ((Map<?, ?>) reading).get("v")).doubleValue());
      }
      collector.emit(values);
    }
  }

  private static final class BlankOutliers extends ReadingStep {
    private static final long serialVersionUID = 1;

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      Values values = new Values(input.getString(0));
      for (int i = 1; i < input.size(); i++) {
        values.add(input.getDouble(i) <= 100 ? input.getDouble(i) : Double.NaN);
      }
      collector.emit(values);
    }
  }

  private static final class KeepKnownSensors extends ReadingStep {
    private static final long serialVersionUID = 1;
    private static final int BITS = 1 << 15;
    private static final int HASHES = 5;

    private final BitSet known = new BitSet(BITS);

    private static int bit(String sensor, int hash) {
      return new SplittableRandom(31L * sensor.hashCode() + hash).nextInt(BITS);
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
      for (int i = 0; i < SENSORS * HASHES; i++) {
        known.set(bit("sensor-" + i / HASHES, i % HASHES));
      }
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      for (int hash = 0; hash < HASHES; hash++) {
        if (!known.get(bit(input.getString(0), hash))) {
          return;
        }
      }
      collector.emit(input.getValues());
    }
  }

  /** Fills a blank with the sensor's moving average. */
  private static final class Interpolate extends ReadingStep {
    private static final long serialVersionUID = 1;

    private final HashMap<String, double[]> averages = new HashMap<>();

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      double[] average =
          averages.computeIfAbsent(input.getString(0), sensor -> new double[input.size()]);
      Values values = new Values(input.getString(0));
      for (int i = 1; i < input.size(); i++) {
        double reading = input.getDouble(i).isNaN() ? average[i] : input.getDouble(i);
        average[i] += (reading - average[i]) / 5;
        values.add(reading);
      }
      collector.emit(values);
    }
  }

  private static final class Annotate extends Step {
    private static final long serialVersionUID = 1;

    private final HashMap<String, String> places = new HashMap<>();

    Annotate() {
      super("csv");
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      StringJoiner row = new StringJoiner(",");
      input.getValues().forEach(value -> row.add(value.toString()));
      row.add(places.computeIfAbsent(input.getString(0), id -> "district-" + id.hashCode() % 40));
      collector.emit(new Values(row.toString()));
    }
  }

  /** Encodes and checksums each row, as a client would before it sends. */
  private static final class Publish extends Step {
    private static final long serialVersionUID = 1;

    private long checksums;

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      CRC32 checksum = new CRC32();
      checksum.update(
          JSONValue.toJSONString(List.of(input.getString(0).split(","))).getBytes(UTF_8));
      checksums += checksum.getValue();
    }
  }
}
