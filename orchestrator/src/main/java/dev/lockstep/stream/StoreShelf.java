package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Codec;
import dev.lockstep.fleet.Effects;
import dev.lockstep.fleet.Shelf;
import dev.lockstep.schemas.Work;
import org.apache.kafka.streams.state.KeyValueStore;
import org.jspecify.annotations.Nullable;

/** The Streams store, holding the books and, apart from them, each unfinished saga's work. */
final class StoreShelf implements Shelf {
  private final KeyValueStore<String, byte[]> store;

  StoreShelf(KeyValueStore<String, byte[]> store) {
    this.store = store;
  }

  @Override
  public byte @Nullable [] get(String key) {
    return store.get(key);
  }

  @Override
  public void put(String key, byte[] value) {
    store.put(key, value);
  }

  Effects.Works works(String fleet) {
    return works(this, fleet);
  }

  @Override
  public void remove(String key) {
    store.put(key, null);
  }

  static Effects.Works works(Shelf store, String fleet) {
    String prefix = "work/" + fleet + "/";
    return new Effects.Works() {
      @Override
      public Work get(long saga) {
        return Codec.WORK.decode(requireNonNull(store.get(prefix + saga)));
      }

      @Override
      public void put(long saga, Work work) {
        store.put(prefix + saga, Codec.WORK.encode(work));
      }

      @Override
      public void remove(long saga) {
        store.remove(prefix + saga);
      }
    };
  }
}
