package stormbridge.state;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * All of one task's state. It goes by the order of Storm's calls and not by their transaction ids,
 * since Storm repeats and skips calls as it recovers. Windows use it from threads of their own.
 */
final class TaskState {
  /** Of a key and its value together. */
  static final int MAX_ENTRY_BYTES = 128 << 20;

  private static final int USUAL_FRAME_BYTES = 8 << 20;

  /** Where the state is safe. Each call returns only once it has worked. */
  interface Copies {
    /** Gives every frame in order. Before each try, it calls the first argument. */
    void restore(Runnable begin, Consumer<byte[]> takeFrame);

    void append(byte kind, Frame frame, long stateBytes);

    /** Says that the task is still here, if it has not for a while. */
    void keepInTouch(long stateBytes);
  }

  private final Copies copies;
  private final Map<String, Space> spaces = new HashMap<>();
  private boolean hasPrepared;

  TaskState(Copies copies) {
    this.copies = copies;
    copies.restore(
        () -> {
          spaces.clear();
          hasPrepared = false;
        },
        this::replay);
    // No tuple of an open prepare was acked. A window reads its state before Storm says how that
    // ends, and after a rollback would go on from tuples whose effect has been undone.
    if (hasPrepared) {
      append(Frame.ROLLBACK, new Frame());
    }
  }

  private void replay(byte[] frame) {
    byte kind = Frame.kind(frame);
    Frame.forEach(
        frame,
        (key, value) -> {
          int end = 0;
          while (key[end] != 0) {
            end++;
          }
          Space space = space(new String(key, 0, end, StandardCharsets.UTF_8));
          space.set(
              new Space.Key(Arrays.copyOfRange(key, end + 1, key.length)),
              value,
              kind == Frame.PREPARE ? space.uncommitted : null);
        });
    settle(kind);
  }

  private void settle(byte kind) {
    hasPrepared = kind == Frame.PREPARE;
    if (!hasPrepared) {
      spaces.values().forEach(kind == Frame.COMMIT ? Space::markCommitted : Space::undoAll);
    }
  }

  synchronized Space space(String name) {
    return spaces.computeIfAbsent(name, Space::new);
  }

  synchronized byte[] get(Space space, byte[] key) {
    return space.values.get(new Space.Key(key));
  }

  /** Null deletes. It gives the value before. */
  synchronized byte[] put(Space space, byte[] key, byte[] value) {
    if (Frame.entryBytes(key.length, value) > MAX_ENTRY_BYTES) {
      throw new IllegalArgumentException(
          "a key and its value are past the limit of " + (MAX_ENTRY_BYTES >> 20) + " MiB");
    }
    return space.set(new Space.Key(key), value, space.unprepared);
  }

  /** Each is a key and its value. */
  synchronized List<byte[][]> entries(Space space) {
    List<byte[][]> entries = new ArrayList<>(space.values.size());
    space.values.forEach((key, value) -> entries.add(new byte[][] {key.bytes, value}));
    return entries;
  }

  synchronized void prepare(Space space) {
    if (!space.unprepared.isEmpty()) {
      ship(space, Frame.PREPARE);
    }
  }

  /** The first of a task's states to commit takes the others along, so none is left behind. */
  synchronized void commit() {
    if (hasPrepared) {
      append(Frame.COMMIT, new Frame());
    } else {
      copies.keepInTouch(bytes());
    }
  }

  synchronized void commitAtOnce(Space space) {
    ship(space, Frame.COMMIT);
  }

  synchronized void rollback(Space space) {
    space.undoUnprepared();
    if (hasPrepared) {
      append(Frame.ROLLBACK, new Frame());
    }
  }

  private void ship(Space space, byte lastKind) {
    Frame frame = new Frame();
    for (Space.Key key : space.unprepared.keySet()) {
      if (frame.size() >= USUAL_FRAME_BYTES) {
        append(Frame.PREPARE, frame);
        frame = new Frame();
      }
      frame.add(space.prefix, key.bytes, space.values.get(key));
    }
    space.markPrepared();
    append(lastKind, frame);
  }

  private void append(byte kind, Frame frame) {
    copies.append(kind, frame, bytes());
    settle(kind);
  }

  private long bytes() {
    return spaces.values().stream().mapToLong(space -> space.bytes).sum();
  }
}
