package dev.lockstep.migrate;

import dev.lockstep.input.Refused;
import dev.lockstep.plan.Cuts;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.submission.Submissions;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The first pending files as one script, for a dry run: as many as can share a transaction. {@code
 * obstacle} says why the next cannot.
 */
public record Rehearsal(List<Script> scripts, Source source, @Nullable String obstacle) {
  /** Each file would begin with a clean session. */
  private static final String RESET = "RESET ALL; RESET SESSION AUTHORIZATION; RESET ROLE; ";

  private static final Pattern SETS = Pattern.compile("(?i)\\bset(_config)?\\b");
  private static final Pattern TEMPORARY =
      Pattern.compile("(?i)\\btemp(orary)?\\s+(table|view|sequence)\\b");

  /**
   * What keeps some files apart also keeps any more of them apart, so the longest run is searched
   * for.
   */
  public static Rehearsal of(List<Script> pending) {
    int fit = 0;
    String obstacle = null;
    for (int unfit = pending.size() + 1, tried = pending.size();
        fit + 1 < unfit;
        tried = (fit + unfit) / 2) {
      String found = obstacle(pending.subList(0, tried));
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
    int kept = 0;
    for (int next = 1; kept < scripts.size(); kept++) {
      next += (int) (scripts.get(kept).source().sql() + " ").lines().count() + 1;
      if (line < next) {
        break;
      }
    }
    return kept == 0 || kept == scripts.size()
        ? Optional.empty()
        : Optional.of(
            new Rehearsal(scripts.subList(0, kept), join(scripts.subList(0, kept)), reason));
  }

  private static @Nullable String obstacle(List<Script> scripts) {
    String sql = join(scripts).sql();
    try {
      for (Script script : scripts) {
        if (Planner.planMigration(script.source().sql(), script.steps(), false).size() > 1) {
          return "it runs in steps, and a later step needs the earlier ones committed";
        }
      }
      if (scripts.stream()
              .map(script -> ScriptText.saysShared(script.source().sql()))
              .distinct()
              .count()
          > 1) {
        return "a shared file cannot be rehearsed together with one that runs in each tenant";
      }
      if (scripts.size() > 1 && Cuts.areNeeded(sql, false)) {
        return "it needs the files before it committed";
      }
      DownParts.refuse(sql);
      Submissions.checkRehearsal(sql, Planner.planMigration(sql, false, false));
      return null;
    } catch (Refused refused) {
      return refused.refusal().getMessage();
    }
  }

  private static Source join(List<Script> scripts) {
    return join(scripts, "");
  }

  /** {@code between} stands before each file. */
  static Source join(List<Script> scripts, String between) {
    Source source = new Source();
    String before = "";
    for (Script script : scripts) {
      source.add(
          between
              + (SETS.matcher(before).find() ? RESET : "")
              + (TEMPORARY.matcher(before).find() ? "DISCARD TEMP; " : ""),
          script.source());
      before = script.source().sql();
    }
    return source;
  }
}
