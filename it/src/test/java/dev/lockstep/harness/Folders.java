package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.migrate.Directory;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Folder;
import dev.lockstep.tools.Placeholders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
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
                    () ->
                        Programs.run(
                            List.of(
                                "cp", "-a", folder.toAbsolutePath().toString(), copy.toString())))
                .succeeded())
        .isTrue();
    return copy;
  }

  public static Directory read(List<Path> roots) {
    return new Directory(
        new Folder(roots, List.of()),
        new Choices(new Placeholders(List.of(), true), List.of(), "", what -> what),
        null);
  }

  /** A Flyway folder's files in order, each in a transaction. */
  public static String forPsql(List<Path> roots) {
    return read(roots).files.stream()
        .map(file -> "BEGIN;\n" + file.content().body().sql() + "\n;COMMIT;\n")
        .collect(Collectors.joining());
  }
}
