package dev.lockstep.query;

import dev.lockstep.input.Problem;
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
      } catch (RuntimeException notInTheJar) {
        throw new Problem(
            "this archive has no RocksDB for "
                + System.getProperty("os.name")
                + " on "
                + System.getProperty("os.arch")
                + ", which a server needs; build it on this platform, or with mvn package -Pall-platforms",
            notInTheJar);
      } finally {
        Utils.delete(folder.toFile());
      }
      RocksDB.loadLibrary();
      loaded = true;
    }
  }
}
