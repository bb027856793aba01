package dev.lockstep.fleet;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Where books keep their records. */
public interface Shelf {
  byte @Nullable [] get(String key);

  void put(String key, byte[] value);

  void remove(String key);

  /** A shelf in memory, for replay and simulation. */
  static Shelf inMemory() {
    return over(key -> null);
  }

  /** A shelf in memory that takes what it lacks from elsewhere, and writes nothing back. */
  static Shelf over(Function<String, byte @Nullable []> base) {
    Map<String, byte[]> records = new HashMap<>();
    return new Shelf() {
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
    };
  }
}
