package dev.lockstep.migrate;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Migration directories, written from lines of the form {@code path | content}, with {@code ~} for
 * a line break.
 */
final class Folders {
  private Folders() {}

  static Path of(String files) {
    return add(Cluster.folder(), files);
  }

  static Path add(Path folder, String files) {
    Stream.of(files.split("\n"))
        .map(line -> line.split(" \\|", 2))
        .forEach(
            file ->
                Unchecked.run(
                    () -> {
                      Path path = folder.resolve(file[0]);
                      Files.createDirectories(path.getParent());
                      Files.writeString(path, file[1].replaceFirst("^ ", "").replace('~', '\n'));
                    }));
    return folder;
  }
}
