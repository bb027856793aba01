package dev.lockstep.query;

import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Evolution;
import dev.lockstep.fleet.Shelf;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaStarted;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * A fleet's book in the view, with what a replay needs to begin at any saga. An epoch ends before
 * each entry that touches a saga other than the running one, and the last value of every record in
 * each epoch is kept.
 */
final class Trails implements Shelf {
  final Book book;

  private final DiskShelf shelf;
  private final String fleet;
  private long epoch;

  Trails(DiskShelf shelf, String fleet) {
    this.shelf = shelf;
    this.fleet = fleet;
    epoch = shelf.number("epoch/" + fleet, 0);
    book = new Book(fleet, this);
  }

  void apply(Entry entry, long offset) {
    long running = book.exists() ? book.fleet().getRunning() : Book.NONE;
    List<Long> touched =
        entry.getFacts().stream()
            .map(Trails::sagaOf)
            .filter(saga -> saga != Book.NONE && saga != running)
            .distinct()
            .toList();
    if (!touched.isEmpty()) {
      save();
      touched.forEach(saga -> shelf.putNumber(key(saga) + hex(offset), epoch));
      shelf.putNumber("epoch/" + fleet, ++epoch);
    }
    Evolution.apply(book, entry);
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaStarted started) {
        shelf.putNumber("started/" + key(started.getSaga()), offset);
      } else if (fact instanceof SagaEnded ended) {
        shelf.putNumber("ended/" + key(ended.getSaga()), offset);
      }
    }
  }

  void save() {
    if (book.exists()) {
      book.save().forEach(new SagaIndex(shelf, fleet)::update);
    }
  }

  /** A saga that still runs goes on to {@code newest}. */
  List<Stretch> stretches(List<Long> sagas, long newest) {
    List<Stretch> all = new ArrayList<>();
    for (long saga : sagas) {
      for (String offset : shelf.keysDescending(key(saga), 0, Integer.MAX_VALUE)) {
        long first = HexFormat.fromHexDigitsToLong(offset);
        all.add(
            new Stretch(
                shelf.number(key(saga) + offset, 0),
                first,
                first == shelf.number("started/" + key(saga), -1)
                    ? shelf.number("ended/" + key(saga), newest)
                    : first));
      }
    }
    all.sort(Comparator.comparingLong(Stretch::first));
    Deque<Stretch> merged = new ArrayDeque<>();
    for (Stretch next : all) {
      Stretch before =
          !merged.isEmpty() && merged.getLast().last() + 1 >= next.first()
              ? merged.removeLast()
              : next;
      merged.add(new Stretch(before.epoch(), before.first(), Math.max(before.last(), next.last())));
    }
    return List.copyOf(merged);
  }

  static byte @Nullable [] past(DiskShelf shelf, String key, long epoch) {
    return shelf.floor(pastKeys(key), hex(epoch));
  }

  @Override
  public byte @Nullable [] get(String key) {
    return shelf.get(key);
  }

  @Override
  public void put(String key, byte[] value) {
    shelf.put(key, value);
    shelf.put(pastKeys(key) + hex(epoch), value);
  }

  @Override
  public List<byte[]> scan(String prefix) {
    return shelf.scan(prefix);
  }

  @Override
  public void remove(String key) {
    throw new UnsupportedOperationException("a book forgets nothing");
  }

  private static long sagaOf(Object fact) {
    if (fact instanceof SagaAccepted accepted) {
      return accepted.getOutline().getNumber();
    }
    if (fact instanceof SagaRecovered recovered) {
      return recovered.getOutline().getNumber();
    }
    boolean aboutOneSaga =
        fact instanceof SagaQueued
            || fact instanceof SagaStarted
            || fact instanceof SagaApproved
            || fact instanceof CancelRequested
            || fact instanceof SagaEnded;
    return aboutOneSaga ? (Long) ((SpecificRecordBase) fact).get("saga") : Book.NONE;
  }

  /** No id holds a control character, so no key's past is a prefix of another's. */
  private static String pastKeys(String key) {
    return "past/" + key + "\n";
  }

  private String key(long saga) {
    return "trail/" + fleet + "/" + saga + "/";
  }

  private static String hex(long number) {
    return HexFormat.of().toHexDigits(number);
  }
}
