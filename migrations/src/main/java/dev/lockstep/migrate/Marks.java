package dev.lockstep.migrate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.input.Problem;
import dev.lockstep.input.StepIds;
import dev.lockstep.output.Scripts;
import dev.lockstep.submission.Submissions;
import dev.lockstep.tools.Content;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.Refusals;
import dev.lockstep.tools.Tool;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which files a run records as applied without running them, and when it must insist on that. */
public final class Marks {
  private Marks() {}

  /**
   * The files of {@code --baseline}. Once the fleet has a history, it may only repeat what that
   * says.
   */
  public static List<MigrationFile> baseline(
      Directory directory, Agenda agenda, String version, Undone undone) {
    Tool tool = directory.tool;
    boolean known = !directory.find(version).isEmpty();
    if (!known && version.equalsIgnoreCase("none")) {
      return List.of();
    }
    String normal =
        known
            ? directory.find(version).get(0).version()
            : tool.normal(version)
                .filter(text -> text.matches("\\d[\\d.]*"))
                .orElseThrow(
                    () ->
                        new Problem("--baseline: no migration has the version or name " + version));
    Stream<MigrationFile> below =
        known
            ? directory.files.stream().limit(directory.lastUpTo("--baseline", version) + 1L)
            : directory.files.stream()
                .filter(file -> !normal.equals("0") && tool.isUpTo(file, normal));
    List<MigrationFile> files =
        below
            .filter(
                file ->
                    file.isVersioned()
                        && agenda.lacks(file)
                        && !undone.has(agenda.describe(file, State.BASELINE).key()))
            .toList();
    if (files.isEmpty() && agenda.isFresh() && !undone.any()) {
      // The fleet must not look empty afterwards, or a baseline file would run on it.
      MigrationFile marker = tool.absent(normal);
      // Among files that sort as text a number has no place, and must not make them late.
      boolean fits =
          known
              || directory.files.stream()
                  .noneMatch(
                      file -> file.isVersioned() && file.rank().compareTo(marker.rank()) < 0);
      return List.of(fits ? marker : marker.withRank("0"));
    }
    if (!files.isEmpty() && !agenda.isFresh()) {
      throw Refusals.of(
          "the fleet has a history of migrations already, so --baseline would skip these; to mean that, use --mark-applied",
          files.stream().map(MigrationFile::name).toList());
    }
    return files;
  }

  /**
   * The change sets of files that have run as one migration, before Lockstep knew them for
   * Liquibase's.
   */
  public static List<MigrationFile> appliedWhole(
      Directory directory,
      Agenda agenda,
      Map<String, Recorded> history,
      List<MigrationFile> marked) {
    List<MigrationFile> sets = new ArrayList<>();
    Aliases.appliedWhole(directory.files, history)
        .forEach(
            (path, record) -> {
              List<MigrationFile> own =
                  directory.files.stream().filter(file -> file.path().equals(path)).toList();
              if (own.stream().allMatch(file -> agenda.lacks(file) && !marked.contains(file))) {
                if (!Content.checksum(Scripts.read(path, UTF_8)).equals(record.checksum())) {
                  throw new Problem(
                      path
                          + " was applied as a whole, and has changed since; record each of its change sets that has run with --mark-applied AUTHOR:ID");
                }
                sets.addAll(own);
              }
            });
    return sets;
  }

  /**
   * Refuses files that the ledgers name without a checksum, as format 1 wrote them. {@code
   * mayBaseline} if the fleet had no history before this run, and none is given.
   */
  public static void requireNoneUnlabelled(
      Agenda agenda, HistoryReport history, boolean mayBaseline) {
    Set<String> ids =
        history.unlabelled().stream()
            .map(id -> StepIds.chainOf(id).replaceFirst("@\\d+$", ""))
            .collect(Collectors.toSet());
    if (mayBaseline
        && !agenda.due().isEmpty()
        && ids.stream().anyMatch(id -> id.matches("\\(version \\d+\\)"))) {
      throw new Problem(
          "the history was recovered from a ledger that begins with an adoption, and does not say which files ran before it; give the last of them with --baseline, or --baseline none");
    }
    List<MigrationFile> run =
        agenda.lines.stream()
            .filter(line -> line.state().isOpen())
            .map(line -> requireNonNull(line.file()))
            .filter(
                file ->
                    !file.rank().isEmpty()
                        && Stream.of(file.name(), String.valueOf(file.path().getFileName()))
                            .map(Submissions::idOf)
                            .anyMatch(ids::contains))
            .toList();
    if (!run.isEmpty()) {
      throw Refusals.of(
          "the ledgers show that these files have run, wholly or in part, but an older release wrote them and kept no checksums; check them, and record them with "
              + (mayBaseline
                  ? "--baseline " + run.get(run.size() - 1).version()
                  : "--mark-applied"),
          run.stream().map(MigrationFile::name).toList());
    }
  }
}
