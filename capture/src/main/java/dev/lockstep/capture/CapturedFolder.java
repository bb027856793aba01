package dev.lockstep.capture;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.connection.Db;
import dev.lockstep.framework.Framework;
import dev.lockstep.framework.HistoryRow;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Reading;
import dev.lockstep.output.Scripts;
import dev.lockstep.scratch.ScriptPlayer;
import dev.lockstep.sql.Sql;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.Placeholders;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A folder of numbered files, which {@code migrate} reads as sqlx's. */
final class CapturedFolder {
  private static final int DIGITS = 4;

  record File(String name, Body body) {
    void play(Db db) throws SQLException {
      ScriptPlayer.play(db, body.path().toString(), body.sql(), body.noTransaction());
    }

    Stream<HistoryRow> records(List<Framework> frameworks) {
      return ScriptPlayer.statements(body.path().toString(), body.sql()).stream()
          .flatMap(Sql::withBody)
          .flatMap(
              sql -> frameworks.stream().flatMap(framework -> framework.recordedBy(sql).stream()));
    }
  }

  final Path root;
  final List<File> files;
  private final BigInteger last;

  /** It need not exist yet. */
  CapturedFolder(Path root) {
    this.root = root;
    Directory directory = Files.exists(root) ? read(root, "sqlx") : null;
    if (directory != null && !directory.tool.notes.isEmpty()) {
      throw new Problem(
          directory.tool.notes.get(0) + "; captured files need a folder of their own");
    }
    List<MigrationFile> found = directory == null ? List.of() : directory.files;
    files = filesOf(found);
    last = new BigInteger(found.isEmpty() ? "0" : found.get(found.size() - 1).version());
  }

  /** A script, or a folder of any tool's. */
  static List<File> of(Path path) {
    return Files.isDirectory(path)
        ? filesOf(read(path, null).files)
        : List.of(new File(path.toString(), new Body(path, Scripts.read(path, UTF_8), false)));
  }

  private static Directory read(Path root, @Nullable String format) {
    return new Reading(
            format, List.of(), List.of(), new Placeholders(List.of(), true), List.of(), "")
        .read(List.of(root), Reading::standIn);
  }

  private static List<File> filesOf(List<MigrationFile> found) {
    for (MigrationFile file : found) {
      if (file.role() == MigrationFile.Role.CODE) {
        throw new Problem(
            file.path()
                + " is not SQL; captured files need a folder of their own, apart from the framework's");
      }
    }
    return found.stream().map(file -> new File(file.name(), file.content().body())).toList();
  }

  /** Of the file that comes so many places after the next. */
  String nameOf(int place, Draft draft) {
    return String.format(
        Locale.ROOT,
        "%0" + DIGITS + "d_%s.sql",
        last.add(BigInteger.valueOf(place + 1L)),
        draft.stem());
  }

  /** The files that come after the last whose history row this database has. */
  List<File> lackedBy(Db db, List<Framework> frameworks, List<String> inLedger)
      throws SQLException {
    for (int i = files.size() - 1; i >= 0; i--) {
      boolean applied = frameworks.isEmpty() && inLedger.contains(files.get(i).name);
      for (HistoryRow row : files.get(i).records(frameworks).toList()) {
        applied |=
            db.tryOut(() -> !db.ask("SELECT 1 WHERE " + row.exists()).isEmpty()).orElse(false);
      }
      if (applied) {
        return files.subList(i + 1, files.size());
      }
    }
    return files;
  }

  /** A file appears whole or not at all, and never in the place of another. */
  void write(String name, String text) {
    Path unfinished = root.resolve("." + name + "." + ProcessHandle.current().pid());
    try {
      Files.createDirectories(root);
      Files.writeString(unfinished, text);
      try {
        Files.move(unfinished, root.resolve(name));
      } finally {
        Files.deleteIfExists(unfinished);
      }
    } catch (IOException e) {
      throw new Problem("cannot write " + root.resolve(name) + ": " + Scripts.describe(e), e);
    }
  }

  boolean has(String statement) {
    return files.stream()
        .anyMatch(file -> file.body.sql().replace("\r\n", "\n").contains(statement));
  }
}
