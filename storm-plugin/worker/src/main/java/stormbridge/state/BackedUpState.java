package stormbridge.state;

import java.util.AbstractMap;
import java.util.Iterator;
import java.util.Map;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.state.Serializer;

/** One of a task's states, as its bolt sees it. A value that is changed must be put again. */
final class BackedUpState<K, V> implements KeyValueState<K, V> {
  private final TaskState task;
  private final Space space;
  private final Serializer<K> keys;
  private final Serializer<V> values;

  BackedUpState(TaskState task, Space space, Serializer<K> keys, Serializer<V> values) {
    this.task = task;
    this.space = space;
    this.keys = keys;
    this.values = values;
  }

  @Override
  public void put(K key, V value) {
    task.put(space, keys.serialize(key), values.serialize(value));
  }

  @Override
  public V get(K key) {
    return decoded(task.get(space, keys.serialize(key)));
  }

  @Override
  public V get(K key, V defaultValue) {
    V value = get(key);
    return value == null ? defaultValue : value;
  }

  @Override
  public V delete(K key) {
    return decoded(task.put(space, keys.serialize(key), null));
  }

  private V decoded(byte[] value) {
    return value == null ? null : values.deserialize(value);
  }

  /** It shows the state as it is now, whatever is changed meanwhile. */
  @Override
  public Iterator<Map.Entry<K, V>> iterator() {
    return task.entries(space).stream()
        .<Map.Entry<K, V>>map(
            entry ->
                new AbstractMap.SimpleImmutableEntry<>(
                    keys.deserialize(entry[0]), values.deserialize(entry[1])))
        .iterator();
  }

  @Override
  public void prepareCommit(long txid) {
    task.prepare(space);
  }

  @Override
  public void commit(long txid) {
    task.commit();
  }

  @Override
  public void commit() {
    task.commitAtOnce(space);
  }

  @Override
  public void rollback() {
    task.rollback(space);
  }
}
