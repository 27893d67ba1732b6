package stormbridge.state;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** The keys of one state. A windowed bolt has several, which commit together. */
final class Space {
  /** Begins each of its keys in a frame: its name, and a zero. */
  final byte[] prefix;

  final Map<Key, byte[]> values = new HashMap<>();

  /**
   * What each changed key held before, or null: since the last prepare, and between the last commit
   * and that. They are made anew, since clearing costs as much as the largest that a map has been.
   */
  Map<Key, byte[]> unprepared = new HashMap<>();

  Map<Key, byte[]> uncommitted = new HashMap<>();

  long bytes;

  /**
   * Comparable, so that keys that a stream's author makes collide still take only a tree's time.
   */
  static final class Key implements Comparable<Key> {
    final byte[] bytes;
    private final int hash;

    Key(byte[] bytes) {
      this.bytes = bytes;
      int mixed = 0;
      for (byte b : bytes) { // With the JDK's factor of 31, most short binary keys collide.
        mixed = (mixed ^ b) * 0x01000193;
      }
      hash = mixed;
    }

    @Override
    public int hashCode() {
      return hash;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Key && Arrays.equals(bytes, ((Key) other).bytes);
    }

    @Override
    public int compareTo(Key other) {
      for (int i = 0; i < Math.min(bytes.length, other.bytes.length); i++) {
        if (bytes[i] != other.bytes[i]) {
          return bytes[i] - other.bytes[i];
        }
      }
      return bytes.length - other.bytes.length;
    }
  }

  Space(String name) {
    if (name.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("a state's namespace may not hold a zero character");
    }
    prefix = (name + '\0').getBytes(StandardCharsets.UTF_8);
  }

  /** Null deletes. It gives the value before, and notes that in the undo log, if there is one. */
  byte[] set(Key key, byte[] value, Map<Key, byte[]> undo) {
    byte[] before = value == null ? values.remove(key) : values.put(key, value);
    bytes += size(key, value) - size(key, before);
    if (undo != null && !undo.containsKey(key)) {
      undo.put(key, before);
    }
    return before;
  }

  private long size(Key key, byte[] value) {
    return value == null ? 0 : Frame.entryBytes(prefix.length + key.bytes.length, value);
  }

  void markPrepared() {
    unprepared.putAll(uncommitted); // The older value is the one to go back to.
    uncommitted = unprepared;
    unprepared = new HashMap<>();
  }

  void markCommitted() {
    uncommitted = new HashMap<>();
  }

  void undoUnprepared() {
    unprepared.forEach((key, before) -> set(key, before, null));
    unprepared = new HashMap<>();
  }

  void undoAll() {
    undoUnprepared();
    uncommitted.forEach((key, before) -> set(key, before, null));
    markCommitted();
  }
}
