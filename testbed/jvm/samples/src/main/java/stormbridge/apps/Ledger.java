package stormbridge.apps;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;

/**
 * One spout's sequence numbers, in a file that outlives its worker and that every worker maps. The
 * layout is that of testbed/ledger.go: some longs, then two bytes for each number.
 */
final class Ledger {
  /** Tuples a second: 0 for none, and -1 for flat out. */
  static final int PACE = 0;

  static final int EMITTED = 8;
  static final int REPLAYED = 16;

  /** When the spout was last asked for a tuple, and the longest that it has gone unasked. */
  static final int ASKED_MILLIS = 24;

  static final int LONGEST_PAUSE_MILLIS = 32;
  static final int ACKED = 40;
  static final int MOST_NUMBERS = 200_000_000;
  private static final int HEADER_BYTES = 64;

  final MappedByteBuffer bytes;

  Ledger(Map<String, Object> conf, int spout) {
    Path path =
        Path.of(
            "" + conf.get("testbed.meter.dir"),
            conf.get("topology.name") + "-" + spout + ".ledger");
    try (FileChannel file =
        FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      bytes = file.map(FileChannel.MapMode.READ_WRITE, 0, HEADER_BYTES + 2L * MOST_NUMBERS);
      bytes.order(ByteOrder.LITTLE_ENDIAN);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void add(int field, long amount) {
    bytes.putLong(field, bytes.getLong(field) + amount);
  }

  void markSeen(int number) {
    bytes.put(HEADER_BYTES + 2 * number, (byte) 1);
  }

  void markAcked(int number) {
    bytes.put(HEADER_BYTES + 2 * number + 1, (byte) 1);
    add(ACKED, 1);
  }

  boolean isAcked(int number) {
    return bytes.get(HEADER_BYTES + 2 * number + 1) != 0;
  }
}
