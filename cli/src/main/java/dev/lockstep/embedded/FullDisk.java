package dev.lockstep.embedded;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A full disk shows as many different errors, none of which names the folder. */
public final class FullDisk {
  /** A failed write may have given some room back. */
  private static final long NEARLY_NOTHING = 4 << 20;

  private FullDisk() {}

  /** What to tell the operator, if the folder's disk is full. */
  public static Optional<String> at(Path folder) {
    return Files.exists(folder) && folder.toFile().getUsableSpace() < NEARLY_NOTHING
        ? Optional.of(
            "the disk that holds "
                + folder
                + " is full; make room without deleting anything in that folder, and start again")
        : Optional.empty();
  }
}
