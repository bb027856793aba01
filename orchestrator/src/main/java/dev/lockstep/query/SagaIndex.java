package dev.lockstep.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.fleet.Book;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.SagaState;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A fleet's sagas by phase, in the order of their arrival, with their counts. */
final class SagaIndex {
  private final DiskShelf shelf;
  private final String fleet;

  SagaIndex(DiskShelf shelf, String fleet) {
    this.shelf = shelf;
    this.fleet = fleet;
  }

  void update(SagaState saga) {
    String number = key(saga.getOutline().getNumber());
    byte[] listed = shelf.get(list(null) + number);
    Phase before = listed == null ? null : Phase.valueOf(new String(listed, UTF_8));
    if (before == saga.getPhase()) {
      return;
    }
    if (before == null) {
      add(null, 1);
    } else {
      add(before, -1);
      shelf.remove(list(before) + number);
    }
    add(saga.getPhase(), 1);
    if (Book.isCommitted(saga)) {
      shelf.putNumber(versionKey(saga.getVersion()), saga.getOutline().getNumber());
    }
    byte[] phase = saga.getPhase().name().getBytes(UTF_8);
    shelf.put(list(null) + number, phase);
    shelf.put(list(saga.getPhase()) + number, phase);
  }

  /** Newest first; a null phase stands for all. */
  List<Long> page(@Nullable Phase phase, long offset, int limit) {
    return shelf.keysDescending(list(phase), offset, limit).stream()
        .map(key -> Long.parseLong(key, 16))
        .toList();
  }

  long sagaOfVersion(long version) {
    return shelf.number(versionKey(version), Book.NONE);
  }

  /** Recovered sagas come before all others, in the order of their versions. */
  private static String key(long number) {
    return (number < 0 ? "-" : "") + HexFormat.of().toHexDigits(Math.abs(number));
  }

  private String versionKey(long version) {
    return "version/" + fleet + "/" + version;
  }

  long count(@Nullable Phase phase) {
    return shelf.number("count/" + list(phase), 0);
  }

  private void add(@Nullable Phase phase, int change) {
    shelf.putNumber("count/" + list(phase), count(phase) + change);
  }

  private String list(@Nullable Phase phase) {
    return "list/" + fleet + "/" + (phase == null ? "all" : phase.name()) + "/";
  }
}
