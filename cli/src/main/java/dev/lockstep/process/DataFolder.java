package dev.lockstep.process;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Scripts;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.apache.kafka.common.utils.Utils;

/** A folder that one process has to itself. */
public final class DataFolder {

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

      return folder.toAbsolutePath().normalize();
    } catch (IOException e) {
      throw new Problem("cannot use " + folder + " as the data folder: " + Scripts.describe(e), e);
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
