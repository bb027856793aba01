package dev.lockstep.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import dev.lockstep.state.SortedStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * A store on disk whose changes take effect together, at {@link #commit}. Not safe for several
 * threads.
 */
public final class DiskStore implements SortedStore, AutoCloseable {
  private static final byte[] REMOVED = new byte[0];

  private final Options options;
  private final RocksDB db;
  private final Map<String, byte[]> pending = new HashMap<>();
  private boolean closed;

  public DiskStore(Path folder) throws IOException {
    RocksLibrary.load();
    options =
        LargeValues.keepApart(new Options())
            .setCreateIfMissing(true)
            .setWriteBufferSize(4 << 20)
            .setKeepLogFileNum(2);
    try {
      db = RocksDB.open(options, Files.createDirectories(folder).toString());
    } catch (RocksDBException e) {
      throw new Problem(
          "cannot open "
              + folder
              + "; if it is damaged, delete it and it is rebuilt: "
              + e.getMessage(),
          e);
    }
  }

  @Override
  public byte @Nullable [] get(String key) {
    try {
      byte[] value = pending.containsKey(key) ? pending.get(key) : db().get(key.getBytes(UTF_8));
      return value == null || value.length == 0 ? null : value;
    } catch (RocksDBException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void put(String key, byte[] value) {
    pending.put(key, value);
  }

  @Override
  public void remove(String key) {
    pending.put(key, REMOVED);
  }

  /** Gives every committed record. */
  public void forEach(BiConsumer<String, byte[]> reader) {
    try (RocksIterator cursor = db().newIterator()) {
      for (cursor.seekToFirst(); cursor.isValid(); cursor.next()) {
        reader.accept(new String(cursor.key(), UTF_8), cursor.value());
      }
    }
  }

  @Override
  public List<byte[]> scan(String prefix) {
    return keys(prefix).stream().map(this::get).filter(Objects::nonNull).toList();
  }

  /** Whole keys, also those that are not committed. */
  List<String> keys(String prefix) {
    return Stream.concat(
            keysDescending(prefix, 0, Integer.MAX_VALUE).stream().map(prefix::concat),
            pending.keySet().stream().filter(key -> key.startsWith(prefix)))
        .distinct()
        .toList();
  }

  /** The committed value of the last key with this prefix whose rest is at most {@code bound}. */
  byte @Nullable [] floor(String prefix, String bound) {
    try (RocksIterator cursor = db().newIterator()) {
      cursor.seekForPrev((prefix + bound).getBytes(UTF_8));
      return cursor.isValid() && new String(cursor.key(), UTF_8).startsWith(prefix)
          ? cursor.value()
          : null;
    }
  }

  /** Only those that are committed. */
  @Override
  public List<String> keysDescending(String prefix, long skip, int limit) {
    List<String> keys = new ArrayList<>();
    try (RocksIterator cursor = db().newIterator()) {
      cursor.seekForPrev((prefix + '\u007f').getBytes(UTF_8));
      for (long seen = 0; cursor.isValid() && keys.size() < limit; cursor.prev()) {
        String key = new String(cursor.key(), UTF_8);
        if (!key.startsWith(prefix)) {
          break;
        }
        if (seen++ >= skip) {
          keys.add(key.substring(prefix.length()));
        }
      }
    }
    return keys;
  }

  /** Does not sync: what a crash loses is read from the journal again. */
  public void commit() {
    try (WriteBatch batch = new WriteBatch();
        WriteOptions plain = new WriteOptions()) {
      for (Map.Entry<String, byte[]> change : pending.entrySet()) {
        if (change.getValue().length == 0) {
          batch.delete(change.getKey().getBytes(UTF_8));
        } else {
          batch.put(change.getKey().getBytes(UTF_8), change.getValue());
        }
      }
      db().write(plain, batch);
      pending.clear();
    } catch (RocksDBException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Using a closed RocksDB would crash the JVM. */
  private RocksDB db() {
    if (closed) {
      throw new Problem("the server is stopping");
    }
    return db;
  }

  @Override
  public void close() {
    closed = true;
    db.close();
    options.close();
  }
}
