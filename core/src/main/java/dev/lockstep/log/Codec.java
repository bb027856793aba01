package dev.lockstep.log;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Limits;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Heartbeat;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Reply;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Work;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.message.BinaryMessageEncoder;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/** Avro's single-object encoding of one kind of record. Safe for use by many threads. */
public final class Codec<T extends SpecificRecordBase> {

  /** Two bytes that mark the encoding, and the fingerprint. */
  private static final int HEADER = 2 + Long.BYTES;

  public static final Codec<Intent> INTENT = new Codec<>(Intent::getClassSchema);
  public static final Codec<Command> COMMAND = new Codec<>(Command::getClassSchema);
  public static final Codec<Outcome> OUTCOME = new Codec<>(Outcome::getClassSchema);
  public static final Codec<Entry> ENTRY = new Codec<>(Entry::getClassSchema);
  public static final Codec<Change> CHANGE = new Codec<>(Change::getClassSchema);
  public static final Codec<Heartbeat> HEARTBEAT = new Codec<>(Heartbeat::getClassSchema);
  public static final Codec<FleetState> FLEET = new Codec<>(FleetState::getClassSchema);
  public static final Codec<SagaState> SAGA = new Codec<>(SagaState::getClassSchema);
  public static final Codec<Work> WORK = new Codec<>(Work::getClassSchema);

  public static final Codec<MigrationState> MIGRATION = new Codec<>(MigrationState::getClassSchema);
  public static final Codec<Reply> REPLY = new Codec<>(Reply::getClassSchema);

  private record Form<T>(long fingerprint, BinaryMessageEncoder<T> encoder, SpecificData reading) {}

  private final Supplier<Schema> source;
  private volatile @Nullable Form<T> form;

  /** By the fingerprint of the schema that a record was written with. */
  private final Map<Long, DatumReader<T>> readers = new ConcurrentHashMap<>();

  private Codec(Supplier<Schema> source) {
    this.source = source;
  }

  /** It is made at the first use, because a short command needs one codec at most. */
  private Form<T> form() {
    Form<T> known = form;
    if (known == null) {
      Schema schema = source.get();
      SpecificData reading =
          new SpecificData() {
            /** Decoded state is changed in place, and Avro's own lists cannot remove or sort. */
            @Override
            public Object newArray(@Nullable Object old, int size, Schema array) {
              return new ArrayList<>();
            }
          };
      // The generated coders are much faster, but for decoding they would make Avro's own lists.
      SpecificData writing = new SpecificData();
      writing.setCustomCoders(true);
      known =
          new Form<>(
              SchemaNormalization.parsingFingerprint64(schema),
              new BinaryMessageEncoder<>(writing, schema),
              reading);
      form = known;
    }
    return known;
  }

  /** Takes a body that another program wrote with a schema of its own, and encodes it with ours. */
  public byte[] translate(Schema writer, byte[] bytes, int from) throws IOException {
    return encode(read(new SpecificDatumReader<>(writer, schema(), form().reading()), bytes, from));
  }

  public Schema schema() {
    return source.get();
  }

  public byte[] encode(T value) {
    try {
      return form().encoder().encode(value).array();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** For what Lockstep itself stored, where an unreadable record must stop the program. */
  public T decode(byte[] bytes) {
    requireKnown(bytes);
    if (!isSingleObject(bytes)) {
      throw new AvroRuntimeException("it is not in the single-object encoding");
    }
    try {
      return read(readers.computeIfAbsent(fingerprintOf(bytes), this::readerOf), bytes, HEADER);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * For input: empty if the record is absent, longer than the limit or not of this kind. Throws
   * {@link NewerRecord} for a schema that no release so far has had.
   */
  public Optional<T> read(byte @Nullable [] bytes, int limit) {
    requireKnown(bytes);
    if (bytes == null || bytes.length > limit) {
      return Optional.empty();
    }
    try {
      return Optional.of(decode(bytes));
    } catch (RuntimeException garbage) {
      return Optional.empty();
    }
  }

  private DatumReader<T> readerOf(long written) {
    Schema writer =
        written == form().fingerprint()
            ? schema()
            : ReleasedSchemas.find(schema().getFullName(), written);
    if (writer == null) {
      throw new AvroRuntimeException("it is no " + schema().getName());
    }
    return new SpecificDatumReader<>(writer, schema(), form().reading());
  }

  /**
   * Only on an array does Avro see that a length is beyond the end, before it allocates that much.
   */
  private T read(DatumReader<T> reader, byte[] bytes, int from) throws IOException {
    return reader.read(
        null, DecoderFactory.get().binaryDecoder(bytes, from, bytes.length - from, null));
  }

  public void requireKnown(byte @Nullable [] bytes) {
    if (bytes != null && isNewer(bytes)) {
      throw new NewerRecord(schema().getName());
    }
  }

  public static boolean isSingleObject(byte[] bytes) {
    return bytes.length >= HEADER && bytes[0] == (byte) 0xC3 && bytes[1] == 1;
  }

  /** Whether it has the single-object encoding, in a schema that Lockstep does not know. */
  private boolean isNewer(byte[] bytes) {
    if (!isSingleObject(bytes)) {
      return false;
    }
    long written = fingerprintOf(bytes);
    return written != form().fingerprint() && !ReleasedSchemas.has(written);
  }

  private static long fingerprintOf(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getLong(2);
  }

  /** Saga and workers must skip exactly the same outcomes, so both read them here. */
  public static Optional<Outcome> readOutcome(byte @Nullable [] bytes) {
    // Only a page of a ledger has scripts in it.
    return OUTCOME
        .read(bytes, Limits.RECORD_BYTES)
        .filter(
            outcome ->
                requireNonNull(bytes).length <= Limits.SMALL_RECORD_BYTES
                    || outcome.getEvent() instanceof Recited);
  }

  public boolean isOf(Class<?> type) {
    return schema().getFullName().equals(type.getName());
  }
}
