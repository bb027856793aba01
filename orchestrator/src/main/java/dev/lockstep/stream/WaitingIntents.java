package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Wire;
import dev.lockstep.state.StateStore;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Intents that wait for the schema registry, and those of the same fleet behind them. They wait in
 * the store, so that the stream goes on with other fleets and with every outcome.
 */
final class WaitingIntents {
  static final String KEYS = "waiting/";

  /** An intent whose turn has come, in Lockstep's own schema if it has one. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Ready(String fleet, long offset, byte[] value) {}

  private final StateStore store;
  private final Wire wire;
  private final Map<String, TreeSet<Long>> offsets = new HashMap<>();

  /** Of each fleet's first intent. */
  private final Map<String, CompletableFuture<byte[]>> translations = new HashMap<>();

  /** {@code keys} are those in the store that begin with {@link #KEYS}. */
  WaitingIntents(StateStore store, Wire wire, List<String> keys) {
    this.store = store;
    this.wire = wire;
    for (String key : keys) {
      String[] parts = key.split("/", -1);
      offsets.computeIfAbsent(parts[1], fleet -> new TreeSet<>()).add(Long.parseLong(parts[2]));
    }
  }

  /** The first byte keeps an empty record from being taken for an absent one. */
  static void keep(StateStore store, String fleet, long offset, byte @Nullable [] value) {
    byte[] bytes = requireNonNullElse(value, new byte[0]);
    store.put(
        key(fleet, offset), ByteBuffer.allocate(bytes.length + 1).put((byte) 0).put(bytes).array());
  }

  boolean isEmpty() {
    return offsets.isEmpty();
  }

  /** Gives the intent back if it need not wait. */
  Optional<Ready> arrive(String fleet, long offset, byte @Nullable [] value) {
    if (!offsets.containsKey(fleet)) {
      CompletableFuture<byte[]> translation =
          wire.translate(requireNonNullElse(value, new byte[0]));
      if (translation.isDone()) {
        return Optional.of(new Ready(fleet, offset, translation.join()));
      }
      translations.put(fleet, translation);
    }
    offsets.computeIfAbsent(fleet, name -> new TreeSet<>()).add(offset);
    keep(store, fleet, offset, value);
    return Optional.empty();
  }

  /** Takes out one that need wait no longer. */
  Optional<Ready> next() {
    for (String fleet : List.copyOf(offsets.keySet())) {
      TreeSet<Long> waiting = requireNonNull(offsets.get(fleet));
      long offset = waiting.first();
      CompletableFuture<byte[]> translation =
          translations.computeIfAbsent(fleet, name -> wire.translate(kept(name, offset)));
      if (translation.isDone()) {
        translations.remove(fleet);
        store.remove(key(fleet, offset));
        waiting.remove(offset);
        offsets.values().removeIf(TreeSet::isEmpty);
        return Optional.of(new Ready(fleet, offset, translation.join()));
      }
    }
    return Optional.empty();
  }

  private byte[] kept(String fleet, long offset) {
    byte[] stored = requireNonNull(store.get(key(fleet, offset)));
    return Arrays.copyOfRange(stored, 1, stored.length);
  }

  private static String key(String fleet, long offset) {
    return KEYS + fleet + "/" + offset;
  }
}
