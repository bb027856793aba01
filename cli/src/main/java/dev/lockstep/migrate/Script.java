package dev.lockstep.migrate;

import dev.lockstep.cli.Scripts;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Texts;
import dev.lockstep.migrate.MigrationFile.Role;
import dev.lockstep.plan.Cuts;
import dev.lockstep.plan.Planner;
import dev.lockstep.plan.ScriptRefused;
import dev.lockstep.schemas.Plan;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A migration as it would be submitted. */
public record Script(MigrationFile file, String sql, boolean steps, List<Plan> plans) {
  static String text(Path path) {
    try {
      return Scripts.read(path.toString());
    } catch (Problem e) {
      throw new Problem(path + ": " + e.getMessage(), e);
    }
  }

  /**
   * Of the whole file, whatever its line ends. A repeatable one also changes with its placeholders'
   * values.
   */
  public static String checksum(MigrationFile file, Placeholders placeholders) {
    if (file.role() == Role.CODE) {
      return "";
    }
    String text = text(file.path());
    return Planner.digest(
        (file.role() == Role.REPEATABLE ? placeholders.fillKnown(text) : text)
            .lines()
            .collect(Collectors.joining("\n")));
  }

  /** Refuses all of them, with the names of those at fault, unless each can run. */
  public static List<Script> of(
      List<MigrationFile> files, Placeholders placeholders, boolean mayCut) {
    List<Script> scripts = new ArrayList<>();
    List<String> refused = new ArrayList<>();
    for (MigrationFile file : files) {
      String text = text(file.path());
      try {
        UpPart up = UpPart.of(file.convention(), text);
        if (up.wantsPlaceholders() && placeholders.isOff() && up.sql().contains("${")) {
          throw new Problem("it asks for ENVSUB; name its variables with --placeholder");
        }
        String sql = placeholders.fill(up.sql());
        boolean steps =
            file.noTransaction() || up.noTransaction() || (mayCut && Cuts.areNeeded(sql));
        scripts.add(new Script(file, sql, steps, Planner.planMigration(sql, steps)));
      } catch (Problem e) {
        Integer line = e instanceof ScriptRefused script ? script.refusal().getLine() : null;
        refused.add(file.path() + (line == null ? "" : ", line " + line) + ": " + e.getMessage());
      }
    }
    if (!refused.isEmpty()) {
      throw Refusals.of(
          "nothing was run, because of " + Texts.count(refused.size(), "file"), refused);
    }
    return scripts;
  }
}
