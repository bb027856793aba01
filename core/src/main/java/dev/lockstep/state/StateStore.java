package dev.lockstep.state;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where fleets keep their records. */
public interface StateStore {
  byte @Nullable [] get(String key);

  void put(String key, byte[] value);

  void remove(String key);

  /** The values of the keys that begin so, in no order. */
  List<byte[]> scan(String prefix);

  /** A store that keeps its records in this map. */
  static StateStore of(Map<String, byte[]> records) {
    return over(records, key -> null, prefix -> List.of());
  }

  /**
   * A store in memory that takes what it lacks from elsewhere, and writes nothing back. {@code
   * keys} gives at least those that the base has with a prefix.
   */
  static StateStore over(
      Function<String, byte @Nullable []> base, Function<String, List<String>> keys) {
    return over(new HashMap<>(), base, keys);
  }

  private static StateStore over(
      Map<String, byte[]> records,
      Function<String, byte @Nullable []> base,
      Function<String, List<String>> keys) {
    return new StateStore() {
      @Override
      public void remove(String key) {
        records.remove(key);
      }

      @Override
      public byte @Nullable [] get(String key) {
        return records.containsKey(key) ? records.get(key) : base.apply(key);
      }

      @Override
      public void put(String key, byte[] value) {
        records.put(key, value);
      }

      @Override
      public List<byte[]> scan(String prefix) {
        return Stream.concat(
                records.keySet().stream().filter(key -> key.startsWith(prefix)),
                keys.apply(prefix).stream())
            .distinct()
            .map(this::get)
            .filter(Objects::nonNull)
            .toList();
      }
    };
  }
}
