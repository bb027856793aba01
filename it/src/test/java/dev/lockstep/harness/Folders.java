package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Migration directories, written from lines of the form {@code path | content}, with {@code ~} for
 * a line break.
 */
public final class Folders {
  private Folders() {}

  public static Path of(String files) {
    return add(Cluster.folder(), files);
  }

  public static Path add(Path folder, String files) {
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

  /** As a backup would. */
  public static Path copy(Path folder) {
    Path copy = Cluster.folder();
    assertThat(
            Unchecked.get(
                    () -> Programs.run(List.of("cp", "-a", folder.toString(), copy.toString())))
                .succeeded())
        .isTrue();
    return copy;
  }
}
