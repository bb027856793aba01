package dev.lockstep.process;

import dev.lockstep.input.Problem;
import dev.lockstep.terminal.Scripts;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.utils.Utils;
import org.slf4j.LoggerFactory;

/** A folder that one process has to itself. */
public final class DataFolder {
  private static final Set<Path> CLAIMED = ConcurrentHashMap.newKeySet();

  private DataFolder() {}

  /** The log and its view hold scripts, and so perhaps passwords; they are private to the owner. */
  public static Path claim(Services services, Path folder) {
    services.writesTo(folder);
    try {
      Files.createDirectories(folder);
      for (String part : List.of("kafka", "view")) {
        Files.setPosixFilePermissions(
            Files.createDirectories(folder.resolve(part)),
            PosixFilePermissions.fromString("rwx------"));
      }
      FileChannel lock =
          services.add(
              FileChannel.open(
                  folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE));
      if (lock.tryLock() == null) {
        throw new Problem(
            "another Lockstep process is using " + folder + "; give this one its own --data");
      }
      CLAIMED.add(folder.toAbsolutePath().normalize());
      return folder.toAbsolutePath().normalize();
    } catch (IOException e) {
      throw new Problem("cannot use " + folder + " as the data folder: " + Scripts.describe(e), e);
    }
  }

  /**
   * For a folder that was claimed by a process which is gone. One that is not this owner's, or is
   * being set up, stays.
   */
  public static void deleteIfAbandoned(Path folder, UserPrincipal owner) {
    try {
      // Closing a second channel on the lock would give up this process's own claim.
      if (CLAIMED.contains(folder.toAbsolutePath().normalize())
          || Files.isSymbolicLink(folder)
          || !Files.getOwner(folder).equals(owner)
          || !Files.exists(folder.resolve("kafka/meta.properties"))) {
        return;
      }
      try (FileChannel lock = FileChannel.open(folder.resolve("lock"), StandardOpenOption.WRITE)) {
        if (lock.tryLock() != null) {
          Utils.delete(folder.toFile());
        }
      }
    } catch (IOException | OverlappingFileLockException e) {
      LoggerFactory.getLogger(DataFolder.class).debug("{} stays: {}", folder, e.toString());
    }
  }

  /** Deleted when the services close. */
  public static Path temporary(Services services) throws IOException {
    Path folder =
        Files.createTempDirectory(
            "lockstep-",
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx--x--x")));
    services.add(() -> Utils.delete(folder.toFile()));
    return folder;
  }
}
