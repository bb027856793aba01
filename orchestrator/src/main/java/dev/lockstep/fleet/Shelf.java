package dev.lockstep.fleet;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Where books keep their records. */
public interface Shelf {
  byte @Nullable [] get(String key);

  void put(String key, byte[] value);

  /** A shelf in memory, for replay and simulation. */
  static Shelf inMemory() {
    Map<String, byte[]> records = new HashMap<>();
    return new Shelf() {
      @Override
      public byte @Nullable [] get(String key) {
        return records.get(key);
      }

      @Override
      public void put(String key, byte[] value) {
        records.put(key, value);
      }
    };
  }
}
