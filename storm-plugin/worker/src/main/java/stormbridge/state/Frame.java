package stormbridge.state;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.zip.CRC32;

/** Changes to a task's state, in the format of agent/copyfile/frame.go. */
final class Frame {
  static final byte PREPARE = 1;
  static final byte COMMIT = 2;
  static final byte ROLLBACK = 3;

  private static final int HEAD_BYTES = 21;
  private static final int SUM_BYTES = 4;
  private static final int MAX_BYTES = 160 << 20;
  private static final int DELETED = -1;

  /** Each is a key's prefix, the rest of the key, and the value or null. */
  private final List<byte[][]> entries = new ArrayList<>();

  private int entriesBytes;

  static long entryBytes(int keyBytes, byte[] value) {
    return 8L + keyBytes + (value == null ? 0 : value.length);
  }

  void add(byte[] prefix, byte[] key, byte[] value) {
    entries.add(new byte[][] {prefix, key, value});
    entriesBytes += (int) entryBytes(prefix.length + key.length, value);
  }

  int size() {
    return entriesBytes;
  }

  byte[] encode(byte kind, long writer, long seq) {
    ByteBuffer out = ByteBuffer.allocate(HEAD_BYTES + entriesBytes + SUM_BYTES);
    out.putInt(entriesBytes).put(kind).putLong(writer).putLong(seq);
    for (byte[][] entry : entries) {
      out.putInt(entry[0].length + entry[1].length).put(entry[0]).put(entry[1]);
      if (entry[2] == null) {
        out.putInt(DELETED);
      } else {
        out.putInt(entry[2].length).put(entry[2]);
      }
    }
    return out.putInt(sum(out.array())).array();
  }

  private static int sum(byte[] frame) {
    CRC32 sum = new CRC32();
    sum.update(frame, 0, frame.length - SUM_BYTES);
    return (int) sum.getValue();
  }

  /** Gives the bytes of one whole and sound frame. */
  static byte[] read(DataInputStream in) throws IOException {
    int length = in.readInt();
    if (length < 0 || length > MAX_BYTES) {
      throw new IOException("a frame is past the limit");
    }
    byte[] frame = new byte[HEAD_BYTES + length + SUM_BYTES];
    ByteBuffer.wrap(frame).putInt(length);
    in.readFully(frame, 4, frame.length - 4);
    if (sum(frame) != ByteBuffer.wrap(frame).getInt(frame.length - SUM_BYTES)) {
      throw new IOException("a frame does not match its checksum");
    }
    return frame;
  }

  static byte kind(byte[] frame) {
    return frame[4];
  }

  /** Gives each whole key, and its value or null. */
  static void forEach(byte[] frame, BiConsumer<byte[], byte[]> take) {
    ByteBuffer in = ByteBuffer.wrap(frame, HEAD_BYTES, frame.length - HEAD_BYTES - SUM_BYTES);
    while (in.hasRemaining()) {
      take.accept(field(in), field(in));
    }
  }

  private static byte[] field(ByteBuffer in) {
    int length = in.getInt();
    if (length == DELETED) {
      return null;
    }
    byte[] field = new byte[length];
    in.get(field);
    return field;
  }
}
