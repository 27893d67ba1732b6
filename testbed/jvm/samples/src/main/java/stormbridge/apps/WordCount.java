package stormbridge.apps;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Splits sentences of ten words and counts each word. */
final class WordCount {
  private static final int WORDS_IN_A_SENTENCE = 10;
  private static final int VOCABULARY = 50_000;

  private WordCount() {}

  static StormTopology build(Sizes sizes) {
    sizes.spout("read", WordCount::sentence, "sentence");
    sizes.bolt("split", new Split()).shuffleGrouping("read");
    sizes.bolt("count", new Count()).fieldsGrouping("split", new Fields("word"));
    return sizes.builder.createTopology();
  }

  private static List<Object> sentence(SplittableRandom random) {
    StringJoiner sentence = new StringJoiner(" ", "", ".");
    for (int i = 0; i < WORDS_IN_A_SENTENCE; i++) {
      sentence.add(Long.toString(7919L * (Feed.zipf(random, VOCABULARY) + 100), 36));
    }
    return List.of(sentence.toString());
  }

  private static final class Split extends Step {
    private static final long serialVersionUID = 1;

    Split() {
      super("word");
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      for (String word : input.getString(0).replace(".", "").toLowerCase(Locale.ROOT).split(" ")) {
        collector.emit(new Values(word));
      }
    }
  }

  private static final class Count extends Step {
    private static final long serialVersionUID = 1;

    private final HashMap<String, Long> counts = new HashMap<>();

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      counts.merge(input.getString(0), 1L, Long::sum);
    }
  }
}
