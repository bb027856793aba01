package dev.lockstep.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;

/** Script files. */
public final class ScriptFiles {
  private ScriptFiles() {}

  public static Path ofCase(String name) {
    return Path.of("src/test/resources/cases", name + ".sql");
  }

  public static Path of(String sql) {
    return of(sql.getBytes(UTF_8));
  }

  public static Path of(byte[] bytes) {
    return Unchecked.get(() -> Files.write(Cluster.folder(), bytes));
  }
}
