package stormbridge.state;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.storm.state.DefaultStateSerializer;
import org.apache.storm.state.KeyValueState;
import org.junit.jupiter.api.Test;

class TaskStateTest {
  /** Keeps the frames that an agent would. The live tests have real ones. */
  static final class Log implements TaskState.Copies {
    final List<byte[]> frames = new ArrayList<>();

    @Override
    public void restore(Runnable begin, Consumer<byte[]> takeFrame) {
      begin.run();
      frames.subList(0, frames.size() / 2).forEach(takeFrame); // A first try that breaks off.
      begin.run();
      frames.forEach(takeFrame);
    }

    @Override
    public void append(byte kind, Frame frame, long stateBytes) {
      frames.add(frame.encode(kind, 1, frames.size() + 1));
    }

    @Override
    public void keepInTouch(long stateBytes) {}
  }

  private static <V> KeyValueState<Integer, V> open(TaskState task, String space) {
    return new BackedUpState<>(
        task, task.space(space), new DefaultStateSerializer<>(), new DefaultStateSerializer<>());
  }

  private static <V> Map<Integer, V> contents(KeyValueState<Integer, V> state) {
    Map<Integer, V> all = new HashMap<>();
    state.forEach(entry -> all.put(entry.getKey(), entry.getValue()));
    return all;
  }

  @Test
  void agreesWithThreeWholeMapsThroughAnyOrderOfCallsAndRestarts() {
    for (int seed = 0; seed < 30; seed++) {
      Random random = new Random(seed);
      Log log = new Log();
      KeyValueState<Integer, Integer> state = open(new TaskState(log), "");
      Map<Integer, Integer> now = new HashMap<>();
      Map<Integer, Integer> prepared = Map.of();
      Map<Integer, Integer> committed = Map.of();
      for (int step = 0; step < 150; step++) {
        int key = random.nextInt(6);
        switch (random.nextInt(10)) {
          case 0 -> assertEquals(now.remove(key), state.delete(key));
          case 1, 2 -> {
            state.prepareCommit(step);
            prepared = Map.copyOf(now);
          }
          case 3 -> {
            state.commit(step);
            committed = prepared;
          }
          case 4 -> {
            state.commit();
            committed = prepared = Map.copyOf(now);
          }
          case 5 -> {
            state.rollback();
            now = new HashMap<>(prepared = committed);
          }
          case 6 -> {
            state = open(new TaskState(log), "");
            now = new HashMap<>(prepared = committed);
          }
          default -> {
            state.put(key, step);
            now.put(key, step);
          }
        }
        assertEquals(now, contents(state), "seed " + seed + ", step " + step);
        assertEquals(now.getOrDefault(key, -1), state.get(key, -1));
      }
    }
  }

  @Test
  void aWindowsStatesCommitTogether() {
    Log log = new Log();
    TaskState task = new TaskState(log);
    List<KeyValueState<Integer, String>> states = List.of(open(task, ""), open(task, "-window"));
    states.get(0).put(1, "own");
    states.get(1).put(1, "window");
    states.forEach(state -> state.prepareCommit(1));
    states.get(1).commit(1); // The worker dies before the other.

    TaskState restored = new TaskState(log);
    open(restored, "").rollback();
    assertEquals("own", open(restored, "").get(1));
    assertEquals("window", open(restored, "-window").get(1));
  }

  @Test
  void aCheckpointShipsOnlyItsChangesInFramesOfBoundedSize() {
    Log log = new Log();
    KeyValueState<Integer, byte[]> state = open(new TaskState(log), "");
    for (int key = 0; key < 20; key++) {
      state.put(key, new byte[1 << 20]);
    }
    state.commit();
    assertTrue(log.frames.size() > 1 && log.frames.stream().allMatch(f -> f.length < 10 << 20));
    assertEquals(20, contents(open(new TaskState(log), "")).size());

    log.frames.clear();
    state.prepareCommit(1);
    state.commit(1);
    assertEquals(0, log.frames.size());
    state.delete(3);
    state.prepareCommit(2);
    assertTrue(log.frames.get(0).length < 100);
  }

  @Test
  void anEntryPastTheLimitIsRefusedAndChangesNothing() {
    TaskState task = new TaskState(new Log());
    byte[] key = {1};
    byte[] huge = new byte[TaskState.MAX_ENTRY_BYTES];
    assertThrows(IllegalArgumentException.class, () -> task.put(task.space(""), key, huge));
    assertNull(task.get(task.space(""), key));
  }

  /** agent/copyfile's test has the same bytes. */
  @Test
  void framesAreTheAgentsAndAreChecked() throws IOException {
    Frame frame = new Frame();
    frame.add(new byte[1], new byte[] {'k'}, new byte[] {'v'});
    frame.add(new byte[1], new byte[] {'d'}, null);
    byte[] bytes = frame.encode(Frame.PREPARE, 1, 2);
    assertEquals(
        "00000015010000000000000001000000000000000200000002006b0000000176000000020064ffffffff29578aea",
        HexFormat.of().formatHex(Frame.read(new DataInputStream(new ByteArrayInputStream(bytes)))));
    bytes[30] ^= 1;
    assertThrows(
        IOException.class, () -> Frame.read(new DataInputStream(new ByteArrayInputStream(bytes))));
  }
}
