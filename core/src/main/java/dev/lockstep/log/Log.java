package dev.lockstep.log;

import dev.lockstep.input.Problem;
import dev.lockstep.schemas.Change;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * One fleet's log. Each type of record has its own sequence, in which offsets rise, with gaps. A
 * server's log is on Kafka, and a run without a server has one in memory. Safe for use by many
 * threads.
 */
public interface Log {
  /** A record with its offset and its size. */
  record Stored<T>(T record, long offset, int bytes) {}

  /** Gives records in order, on the caller's thread. The caller may change them. */
  interface Cursor<T> extends AutoCloseable {
    /** Empty if no further record comes. */
    Optional<Stored<T>> next();

    @Override
    void close();
  }

  /** A thread that hands on each record until it is closed. */
  interface Following extends AutoCloseable {
    @Override
    void close();
  }

  /** The log has not answered. What was being appended may still arrive. */
  class Unavailable extends Problem {
    public Unavailable(String message, Throwable cause) {
      super(message, cause);
    }
  }

  String fleet();

  /** The fleet's unique id, which its ledgers and its prepared transactions bear. */
  String fleetId();

  /** The size of the largest record that it takes. */
  int recordBytes();

  /** Whether it would take a record. */
  boolean fits(SpecificRecordBase record);

  /**
   * Appends records of one type together, in order. Each result is an offset, once that record is
   * durable.
   */
  List<CompletableFuture<Long>> appendAll(List<? extends SpecificRecordBase> records);

  default CompletableFuture<Long> append(SpecificRecordBase record) {
    return appendAll(List.of(record)).get(0);
  }

  /** Waits a few seconds for an append. */
  long await(CompletableFuture<Long> offset);

  /** The offset after the last record that a reader can see. */
  long end(Class<? extends SpecificRecordBase> type);

  /**
   * An offset before which no record is as recent as this time. With 0, the first that it still
   * holds.
   */
  long offsetAt(Class<? extends SpecificRecordBase> type, long time);

  /** Gives the records from one offset up to another, which must exist. */
  <T extends SpecificRecordBase> void read(
      Class<T> type, long from, long end, Consumer<Stored<T>> reader);

  /**
   * A version that was recovered without its script, with that script if this log can get it from a
   * ledger now.
   */
  default Change complete(Change recovered) {
    return recovered;
  }

  <T extends SpecificRecordBase> Cursor<T> cursor(Class<T> type, long from);

  /**
   * If the reader throws, or records that it needs are gone, it stops and tells {@code onFailure}.
   */
  <T extends SpecificRecordBase> Following follow(
      Class<T> type, long from, Consumer<Stored<T>> reader, Consumer<Throwable> onFailure);
}
