package dev.lockstep.migrate;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Groups;
import dev.lockstep.plan.Planner;
import dev.lockstep.submission.Submissions;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The first pending files as one script: as many as can share a transaction. {@code obstacle} says
 * why the next cannot.
 */
public record Rehearsal(List<Script> scripts, Source source, @Nullable String obstacle) {
  /** For a dry run. */
  public static Rehearsal of(List<Script> pending, boolean online) {
    return longest(
        pending,
        scripts -> obstacle(scripts, online).or(() -> obstacleToRollback(scripts, online)));
  }

  /** Throws unless they can all be one saga. */
  public static void requireGroup(List<Script> pending, boolean online) {
    Rehearsal first = longest(pending, scripts -> obstacle(scripts, online));
    if (first.scripts.size() < pending.size()) {
      MigrationFile unfit = pending.get(first.scripts.size()).file();
      Optional<MigrationFile> cut =
          first.scripts.stream()
              .map(Script::file)
              .filter(file -> !file.rank().isEmpty())
              .reduce((one, next) -> next);
      boolean fitsAlone = obstacle(List.of(pending.get(first.scripts.size())), online).isEmpty();
      throw new FilesRefused(
          unfit.path(),
          null,
          "it cannot be in the group, because "
              + first.obstacle
              + ". Nothing was run. "
              + cut.map(
                      file ->
                          "Cut before it: run migrate --group --target "
                              + file.version()
                              + ", and then ")
                  .orElse("Instead, ")
              + (fitsAlone && cut.isPresent()
                  ? "migrate --group again"
                  : "apply it without --group"
                      + (unfit.rank().isEmpty() ? "" : ", with --target " + unfit.version())));
    }
  }

  /**
   * What keeps some files apart also keeps any more of them apart, so the longest run is searched
   * for.
   */
  private static Rehearsal longest(
      List<Script> pending, Function<List<Script>, Optional<String>> obstacles) {
    int fit = 0;
    String obstacle = null;
    for (int unfit = pending.size() + 1, tried = pending.size();
        fit + 1 < unfit;
        tried = (fit + unfit) / 2) {
      String found = obstacles.apply(pending.subList(0, tried)).orElse(null);
      fit = found == null ? tried : fit;
      unfit = found == null ? unfit : tried;
      obstacle = found == null ? obstacle : found;
    }
    return new Rehearsal(pending.subList(0, fit), join(pending.subList(0, fit)), obstacle);
  }

  /**
   * The same without the file at a line of the script and those after it; empty if that is the
   * first.
   */
  public Optional<Rehearsal> before(int line, String reason) {
    int kept =
        (int) Groups.join(texts(scripts)).lines().stream().filter(first -> first <= line).count()
            - 1;
    return kept <= 0
        ? Optional.empty()
        : Optional.of(
            new Rehearsal(scripts.subList(0, kept), join(scripts.subList(0, kept)), reason));
  }

  private static Optional<String> obstacle(List<Script> scripts, boolean online) {
    if (scripts.size() > Limits.GROUP) {
      return Optional.of("at most " + Limits.GROUP + " files can share a transaction");
    }
    return scripts.stream()
            .anyMatch(
                script ->
                    script.steps()
                        && Planner.planMigration(script.source().sql(), true, false).size() > 1)
        ? Optional.of("it runs in steps, and a later step needs the earlier ones committed")
        : Groups.obstacle(texts(scripts), online);
  }

  private static Optional<String> obstacleToRollback(List<Script> scripts, boolean online) {
    String sql = join(scripts).sql();
    try {
      DownParts.refuse(sql);
      Submissions.checkRehearsal(sql, Planner.planMigration(sql, false, online));
      return Optional.empty();
    } catch (Refused refused) {
      return Optional.of(refused.refusal().getMessage());
    }
  }

  private static List<String> texts(List<Script> scripts) {
    return scripts.stream().map(script -> script.source().sql()).toList();
  }

  /** Each meets the session as it would alone. */
  public static Source join(List<Script> scripts) {
    Source source = new Source();
    scripts.forEach(script -> source.addFile("", script.source()));
    return source;
  }
}
