package dev.lockstep.state;

import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A store in memory. Not safe for use by several threads. */
public final class MemoryStore implements SortedStore {
  private final NavigableMap<String, byte[]> records = new TreeMap<>();

  @Override
  public byte @Nullable [] get(String key) {
    return records.get(key);
  }

  @Override
  public void put(String key, byte[] value) {
    records.put(key, value);
  }

  @Override
  public void remove(String key) {
    records.remove(key);
  }

  @Override
  public List<byte[]> scan(String prefix) {
    return List.copyOf(under(prefix).values());
  }

  @Override
  public List<String> keysDescending(String prefix, long skip, int limit) {
    return under(prefix).descendingKeySet().stream()
        .skip(skip)
        .limit(limit)
        .map(key -> key.substring(prefix.length()))
        .toList();
  }

  private NavigableMap<String, byte[]> under(String prefix) {
    return records.subMap(prefix, true, prefix + Character.MAX_VALUE, true);
  }
}
