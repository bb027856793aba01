package dev.lockstep.query;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.utils.Utils;
import org.rocksdb.NativeLibraryLoader;
import org.rocksdb.RocksDB;

/**
 * Loads RocksDB's native library from a file that is deleted at once. By itself RocksDB would
 * delete its 14 MB only at an orderly exit.
 */
public final class RocksLibrary {
  private static boolean loaded;

  private RocksLibrary() {}

  /** Call it before anything uses RocksDB. */
  public static synchronized void load() throws IOException {
    if (!loaded) {
      Path folder = Files.createTempDirectory("lockstep-");
      try {
        NativeLibraryLoader.getInstance().loadLibrary(folder.toString());
      } finally {
        Utils.delete(folder.toFile());
      }
      RocksDB.loadLibrary();
      loaded = true;
    }
  }
}
