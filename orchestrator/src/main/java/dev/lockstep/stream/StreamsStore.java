package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;

import dev.lockstep.fleet.Outputs;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.StateStore;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.state.KeyValueStore;
import org.jspecify.annotations.Nullable;

/**
 * The Streams store, holding the fleets' records and, apart from them, each unfinished saga's work.
 */
final class StreamsStore implements StateStore {
  private final KeyValueStore<String, byte[]> store;

  StreamsStore(KeyValueStore<String, byte[]> store) {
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

  @Override
  public List<byte[]> scan(String prefix) {
    return scan(prefix, record -> record.value);
  }

  List<String> keys(String prefix) {
    return scan(prefix, record -> record.key);
  }

  private <T> List<T> scan(String prefix, Function<KeyValue<String, byte[]>, T> part) {
    List<T> parts = new ArrayList<>();
    try (var records = store.prefixScan(prefix, new StringSerializer())) {
      records.forEachRemaining(record -> parts.add(part.apply(record)));
    }
    return parts;
  }

  Outputs.Works works(String fleet) {
    return works(this, fleet);
  }

  @Override
  public void remove(String key) {
    store.put(key, null);
  }

  static Outputs.Works works(StateStore store, String fleet) {
    String prefix = "work/" + fleet + "/";
    return new Outputs.Works() {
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
