package stormbridge.apps;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * Counts views for each campaign and window, in the shape of Yahoo's streaming benchmark. A table
 * in memory stands in for its Redis.
 */
final class AdAnalytics {
  private static final int ADS = 1000;
  private static final int ADS_IN_A_CAMPAIGN = 10;
  private static final long WINDOW_MILLIS = 10_000;
  private static final String[] KEYS = {
    "user_id", "page_id", "ad_id", "ad_type", "event_type", "event_time", "ip_address"
  };

  private AdAnalytics() {}

  static StormTopology build(Sizes sizes) {
    sizes.spout("read", AdAnalytics::event, "json");
    sizes.bolt("parse", new Parse()).shuffleGrouping("read");
    sizes.bolt("filter", new KeepViews()).shuffleGrouping("parse");
    sizes.bolt("project", new Project()).shuffleGrouping("filter");
    sizes.bolt("join", new JoinCampaign()).shuffleGrouping("project");
    sizes.bolt("window", new CountWindows()).fieldsGrouping("join", new Fields("campaign_id"));
    return sizes.builder.createTopology();
  }

  private static String uuid(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    return new UUID(random.nextLong(), random.nextLong()).toString();
  }

  private static List<Object> event(SplittableRandom random) {
    String[] values = {
      uuid(random.nextLong()),
      uuid(random.nextLong()),
      uuid(random.nextInt(ADS)),
      List.of("banner", "modal", "search", "mail", "mobile").get(random.nextInt(5)),
      List.of("view", "click", "purchase").get(random.nextInt(3)),
      Long.toString(1_800_000_000_000L + random.nextInt(60_000)),
      "192.0.2." + random.nextInt(256)
    };
    Map<String, String> event = new TreeMap<>();
    for (int i = 0; i < KEYS.length; i++) {
      event.put(KEYS[i], values[i]);
    }
    return List.of(JSONValue.toJSONString(event));
  }

  private static final class Parse extends Step {
    private static final long serialVersionUID = 1;

    Parse() {
      super(KEYS);
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      Map<?, ?> event = (Map<?, ?>) JSONValue.parse(input.getString(0));
      Values values = new Values();
      for (String key : KEYS) {
        values.add(event.get(key));
      }
      collector.emit(values);
    }
  }

  private static final class KeepViews extends Step {
    private static final long serialVersionUID = 1;

    KeepViews() {
      super(KEYS);
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      if (input.getStringByField("event_type").equals("view")) {
        collector.emit(input.getValues());
      }
    }
  }

  private static final class Project extends Step {
    private static final long serialVersionUID = 1;

    Project() {
      super("ad_id", "event_time");
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      collector.emit(
          new Values(input.getStringByField("ad_id"), input.getStringByField("event_time")));
    }
  }

  private static final class JoinCampaign extends Step {
    private static final long serialVersionUID = 1;

    private final HashMap<String, String> campaignByAd = new HashMap<>();

    JoinCampaign() {
      super("campaign_id", "ad_id", "event_time");
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
      for (int ad = 0; ad < ADS; ad++) {
        campaignByAd.put(uuid(ad), uuid(ADS + ad / ADS_IN_A_CAMPAIGN));
      }
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      String ad = input.getString(0);
      collector.emit(new Values(campaignByAd.get(ad), ad, input.getString(1)));
    }
  }

  private static final class CountWindows extends Step {
    private static final long serialVersionUID = 1;

    private final HashMap<Long, HashMap<String, Long>> viewsByWindow = new HashMap<>();

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      viewsByWindow
          .computeIfAbsent(Long.parseLong(input.getString(2)) / WINDOW_MILLIS, w -> new HashMap<>())
          .merge(input.getString(0), 1L, Long::sum);
    }
  }
}
