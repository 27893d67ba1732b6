package stormbridge.apps;

import java.io.Serializable;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Makes synthetic input. A spout draws a pool of it at the start, as a consumer would prefetch. */
interface Feed extends Serializable {
  int POOL_SIZE = 1 << 15;

  List<Object> draw(SplittableRandom random);

  default List<List<Object>> pool(int taskIndex) {
    SplittableRandom random = new SplittableRandom(taskIndex);
    return Stream.generate(() -> draw(random)).limit(POOL_SIZE).toList();
  }

  /** Draws a rank below the bound, with a chance near 1 / (rank + 1), as words have. */
  static int zipf(SplittableRandom random, int bound) {
    return (int) Math.pow(bound + 1, random.nextDouble()) - 1;
  }
}
