package dev.lockstep.state;

import java.nio.ByteBuffer;
import java.util.List;

/** A store that can list its keys in order. */
public interface SortedStore extends StateStore {
  /** A page of the keys with a prefix, last first, without the prefix. */
  List<String> keysDescending(String prefix, long skip, int limit);

  default long number(String key, long absent) {
    byte[] value = get(key);
    return value == null ? absent : ByteBuffer.wrap(value).getLong();
  }

  default void putNumber(String key, long value) {
    put(key, ByteBuffer.allocate(Long.BYTES).putLong(value).array());
  }
}
