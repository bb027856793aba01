package dev.lockstep.backup;

import dev.lockstep.events.Topic;
import dev.lockstep.input.Problem;
import dev.lockstep.schemas.BackupRecord;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Locale;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificDatumWriter;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * A backup is an Avro container of {@link BackupRecord}, in gzip. The checksum at gzip's end shows
 * that it is whole.
 */
public final class BackupFile {
  private static final String FORMAT = "1";

  /** {@code origin} is the log's id, from which the ids of its fleets follow. */
  public record Head(String origin, int partitions, Instant time) {}

  public interface Reader {
    void read(BackupRecord record) throws InterruptedException;
  }

  /**
   * Only {@link #finish} writes the checksum, so a backup that has failed half-way cannot be taken
   * for a whole one.
   */
  static final class Writer {
    private final GZIPOutputStream zipped;
    private final DataFileWriter<BackupRecord> records =
        new DataFileWriter<>(new SpecificDatumWriter<>(BackupRecord.class));

    Writer(OutputStream out, Head head) throws IOException {
      zipped = new GZIPOutputStream(out, 64 << 10);
      records
          .setMeta("lockstep.format", FORMAT)
          .setMeta("lockstep.origin", head.origin())
          .setMeta("lockstep.partitions", head.partitions())
          .setMeta("lockstep.time", head.time().toEpochMilli())
          .create(BackupRecord.getClassSchema(), zipped);
    }

    void add(Topic topic, ConsumerRecord<byte[], byte[]> record) {
      try {
        records.append(
            new BackupRecord(
                topic.name().toLowerCase(Locale.ROOT),
                record.partition(),
                record.offset(),
                record.timestamp(),
                wrap(record.key()),
                wrap(record.value())));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    void finish() throws IOException {
      records.flush();
      zipped.finish();
    }

    private static @Nullable ByteBuffer wrap(byte @Nullable [] bytes) {
      return bytes == null ? null : ByteBuffer.wrap(bytes);
    }
  }

  private BackupFile() {}

  /** Whether it begins as a backup does. */
  public static boolean isOne(Path file) {
    try (InputStream raw = Files.newInputStream(file);
        DataFileStream<Object> records =
            new DataFileStream<>(new GZIPInputStream(raw), new GenericDatumReader<>())) {
      return records.getMetaString("lockstep.format") != null;
    } catch (IOException | AvroRuntimeException e) {
      return false;
    }
  }

  /** Reads it to its end. Throws a {@link Problem} unless it is a whole backup. */
  public static Head read(Path file, Reader reader) throws IOException, InterruptedException {
    try (InputStream raw = Files.newInputStream(file)) {
      try (InputStream in = new GZIPInputStream(raw, 64 << 10);
          DataFileStream<BackupRecord> records =
              new DataFileStream<>(in, new SpecificDatumReader<>(BackupRecord.class))) {
        if (!FORMAT.equals(records.getMetaString("lockstep.format"))) {
          throw new Problem(file + " is not a backup that this release can read");
        }
        while (records.hasNext()) {
          reader.read(records.next());
        }
        // Avro takes a stream that is cut short for one that has ended.
        in.transferTo(OutputStream.nullOutputStream());
        return new Head(
            records.getMetaString("lockstep.origin"),
            (int) records.getMetaLong("lockstep.partitions"),
            Instant.ofEpochMilli(records.getMetaLong("lockstep.time")));
      } catch (IOException | AvroRuntimeException | IllegalArgumentException e) {
        throw new Problem(
            file
                + " is not a whole backup of Lockstep's: it is cut short, damaged, or another kind of file",
            e);
      }
    }
  }

  static Topic topic(BackupRecord record) {
    return Topic.valueOf(record.getTopic().toUpperCase(Locale.ROOT));
  }

  static byte @Nullable [] bytes(@Nullable ByteBuffer buffer) {
    return buffer == null ? null : Utils.toArray(buffer);
  }
}
