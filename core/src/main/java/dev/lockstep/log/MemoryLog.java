package dev.lockstep.log;

import dev.lockstep.input.Limits;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Heartbeat;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * A log that lasts as long as its process. Readers share its records, which are never encoded, so
 * nobody may change one. Only a cursor gives copies.
 */
public final class MemoryLog implements Log {
  /** What each record counts as, for a reader that bounds its memory. */
  private static final int BYTES = 100;

  /** Heartbeats come every second for as long as a run takes, and only the newest matter. */
  private static final int HEARTBEATS_KEPT = 16;

  /** The records of one type. Its lock guards it. */
  private static final class Sequence {
    final List<SpecificRecordBase> records = new ArrayList<>();
    long first;

    long end() {
      return first + records.size();
    }
  }

  private final String fleet;
  private final String fleetId;
  private final Map<Class<?>, Sequence> sequences = new ConcurrentHashMap<>();

  private final LongFunction<Optional<byte[]>> kept;

  public MemoryLog(String fleet, String fleetId) {
    this(fleet, fleetId, version -> Optional.empty());
  }

  /**
   * {@code kept} reads a version's work from the ledgers, which is put off until a node or a tenant
   * lacks it.
   */
  public MemoryLog(String fleet, String fleetId, LongFunction<Optional<byte[]>> kept) {
    this.kept = kept;
    this.fleet = fleet;
    this.fleetId = fleetId;
  }

  @Override
  public String fleet() {
    return fleet;
  }

  @Override
  public String fleetId() {
    return fleetId;
  }

  @Override
  public Change complete(Change recovered) {
    return kept.apply(recovered.getVersion())
        .map(work -> KeptWorks.restore(recovered, work))
        .orElse(recovered);
  }

  @Override
  public int recordBytes() {
    return Limits.RECORD_BYTES;
  }

  @Override
  public boolean fits(SpecificRecordBase record) {
    return true;
  }

  @Override
  public List<CompletableFuture<Long>> appendAll(List<? extends SpecificRecordBase> records) {
    Sequence sequence = sequence(records.get(0).getClass());
    synchronized (sequence) {
      long first = sequence.end();
      sequence.records.addAll(records);
      while (records.get(0) instanceof Heartbeat && sequence.records.size() > HEARTBEATS_KEPT) {
        sequence.records.remove(0);
        sequence.first++;
      }
      sequence.notifyAll();
      return LongStream.range(first, sequence.end())
          .mapToObj(CompletableFuture::completedFuture)
          .toList();
    }
  }

  @Override
  public long await(CompletableFuture<Long> offset) {
    return offset.join();
  }

  @Override
  public long end(Class<? extends SpecificRecordBase> type) {
    Sequence sequence = sequence(type);
    synchronized (sequence) {
      return sequence.end();
    }
  }

  @Override
  public long offsetAt(Class<? extends SpecificRecordBase> type, long time) {
    return 0;
  }

  @Override
  public <T extends SpecificRecordBase> void read(
      Class<T> type, long from, long end, Consumer<Stored<T>> reader) {
    copy(type, from, end).forEach(reader);
  }

  @Override
  public <T extends SpecificRecordBase> Cursor<T> cursor(Class<T> type, long from) {
    return new Cursor<>() {
      private long position = from;

      @Override
      public Optional<Stored<T>> next() {
        Optional<Stored<T>> next = copy(type, position, position + 1).stream().findFirst();
        position += next.isPresent() ? 1 : 0;
        return next.map(
            stored ->
                new Stored<>(
                    SpecificData.get().deepCopy(stored.record().getSchema(), stored.record()),
                    stored.offset(),
                    BYTES));
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public <T extends SpecificRecordBase> Following follow(
      Class<T> type, long from, Consumer<Stored<T>> reader, Consumer<Throwable> onFailure) {
    Thread thread = Threads.daemon(type.getSimpleName(), () -> follow(type, from, reader));
    thread.setUncaughtExceptionHandler((same, error) -> onFailure.accept(error));
    thread.start();
    return () -> {
      thread.interrupt();
      Threads.join(thread);
    };
  }

  private <T extends SpecificRecordBase> void follow(
      Class<T> type, long from, Consumer<Stored<T>> reader) {
    Sequence sequence = sequence(type);
    try {
      for (long position = from; !Thread.interrupted(); ) {
        synchronized (sequence) {
          while (sequence.end() <= position) {
            sequence.wait();
          }
        }
        for (Stored<T> stored : copy(type, position, Long.MAX_VALUE)) {
          reader.accept(stored);
          position = stored.offset() + 1;
        }
      }
    } catch (InterruptedException closing) {
      // Asked to stop.
    }
  }

  private <T> List<Stored<T>> copy(Class<T> type, long from, long end) {
    Sequence sequence = sequence(type);
    List<Stored<T>> copy = new ArrayList<>();
    synchronized (sequence) {
      for (long offset = Math.max(from, sequence.first);
          offset < Math.min(end, sequence.end());
          offset++) {
        copy.add(
            new Stored<>(
                type.cast(sequence.records.get((int) (offset - sequence.first))), offset, BYTES));
      }
    }
    return copy;
  }

  private Sequence sequence(Class<?> type) {
    return sequences.computeIfAbsent(type, any -> new Sequence());
  }
}
