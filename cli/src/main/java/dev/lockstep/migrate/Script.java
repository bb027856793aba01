package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.plan.Cuts;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.MovedColumns;
import dev.lockstep.plan.Planner;
import dev.lockstep.plan.ScriptRefused;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Tool;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A migration as it would be submitted: its own {@code body}, with its callbacks and its schema in
 * {@code source}.
 */
public record Script(MigrationFile file, Body body, Source source, boolean steps) {
  /** The flags --steps and --online. */
  public record Wishes(boolean mayCut, boolean online) {}

  /** Refuses all of them, with the names of those at fault, unless each can run. */
  public static List<Script> of(
      Tool tool, List<MigrationFile> files, @Nullable SchemaSetting schema, Wishes wishes) {
    List<Script> scripts = new ArrayList<>();
    MovedColumns moved = new MovedColumns();
    Set<FilesRefused.Fault> faults = new LinkedHashSet<>();
    for (MigrationFile file : files) {
      try {
        scripts.add(of(tool, file, schema, wishes, moved));
      } catch (FilesRefused refused) {
        faults.addAll(refused.faults);
      }
    }
    if (!faults.isEmpty()) {
      throw new FilesRefused(List.copyOf(faults));
    }
    return scripts;
  }

  private static Script of(
      Tool tool,
      MigrationFile file,
      @Nullable SchemaSetting schema,
      Wishes wishes,
      MovedColumns moved) {
    Body written = file.content().body();
    boolean stepsOut = stepsOut(written);
    Body body = stepsOut ? written.followedBy("\n;COMMIT") : written;
    Source source = new Source();
    tool.opening().forEach(part -> source.add("", part));
    String prefix = schema == null || file.role() == Role.SCHEMA ? "" : schema.searchPath();
    for (Body part : tool.frame(file, body)) {
      refuseDownPart(part);
      source.add(prefix, part);
      prefix = "";
    }
    String sql = source.sql();
    try {

      boolean steps =
          body.noTransaction()
              || ((wishes.mayCut() || stepsOut) && Cuts.areNeeded(sql, wishes.online()));
      Planner.planMigration(sql, steps, wishes.online(), moved);
      return new Script(file, body, source, steps);
    } catch (ScriptRefused refused) {
      Integer line = refused.refusal().getLine();
      Source.Place place = line == null ? null : source.locate(line);
      throw new FilesRefused(
          place == null ? file.path() : place.path(),
          place == null ? null : place.line(),
          refused.refusal().getMessage());
    }
  }

  private static boolean stepsOut(Body body) {
    try {
      return !body.noTransaction() && Cuts.stepsOutOfItsTransaction(body.sql());
    } catch (ScriptRefused reportedByThePlanner) {
      return false;
    }
  }

  private static void refuseDownPart(Body body) {
    try {
      DownParts.refuse(body.plain());
    } catch (ScriptRefused refused) {
      throw new FilesRefused(
          body.path(),
          body.firstLine() - 1 + requireNonNull(refused.refusal().getLine()),
          refused.refusal().getMessage());
    }
  }
}
