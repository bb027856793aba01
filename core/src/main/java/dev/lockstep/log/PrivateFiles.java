package dev.lockstep.log;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

/** Files that only their owner can read. */
public final class PrivateFiles {
  private PrivateFiles() {}

  /** An empty one beside a file, which is to take that file's place. */
  public static Path beside(Path file) throws IOException {
    return Files.createTempFile(
        file.toAbsolutePath().getParent(),
        file.getFileName().toString(),
        ".new",
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  /** A crash leaves the old content or the new. */
  public static void write(Path file, String text) throws IOException {
    Path next = beside(file);
    Files.writeString(next, text, StandardOpenOption.WRITE, StandardOpenOption.SYNC);
    Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
  }
}
