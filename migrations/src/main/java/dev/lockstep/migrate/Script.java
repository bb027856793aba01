package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.hazard.Losses;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.plan.Cuts;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.request.LivePlanRequest;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Tool;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A migration or its down part as it would be submitted: its own {@code body}, with its callbacks
 * and its schema in {@code source}.
 */
public record Script(MigrationFile file, Body body, Source source, boolean steps) {
  /**
   * The flags --steps and --online, and whether a file runs in each tenant unless it says
   * otherwise.
   */
  public record Wishes(boolean mayCut, boolean online, boolean perTenant) {
    public Wishes(boolean mayCut, boolean online) {
      this(mayCut, online, false);
    }
  }

  /** Refuses all of them, with the names of those at fault, unless each can run. */
  public static List<Script> of(
      Tool tool, List<MigrationFile> files, @Nullable SchemaSetting schema, Wishes wishes) {
    return ofEach(
        files,
        file ->
            of(tool, file, file.content().body(), body -> tool.frame(file, body), schema, wishes));
  }

  /** Their down parts. It refuses all of them unless each has one that can run. */
  public static List<Script> undoing(
      Tool tool, List<MigrationFile> files, @Nullable SchemaSetting schema, Wishes wishes) {
    return ofEach(
        files,
        file ->
            undoing(tool, file, schema, wishes)
                .orElseThrow(
                    () ->
                        new FilesRefused(
                            file.path(),
                            null,
                            (file.name().contains("::") ? file.name() : "it")
                                + " has no down part, or one without a statement; write one, which may be just SELECT 1")));
  }

  /** Empty if the file has no down part. */
  public static Optional<Script> undoing(
      Tool tool, MigrationFile file, @Nullable SchemaSetting schema, Wishes wishes) {
    return tool.down(file).map(down -> undoing(tool, file, down, schema, wishes));
  }

  /** With a down part that is given. That of a shared file is shared too. */
  public static Script undoing(
      Tool tool, MigrationFile file, Body down, @Nullable SchemaSetting schema, Wishes wishes) {
    return of(
        tool,
        file,
        wishes.perTenant() && isShared(file) ? down.followedBy("\n-- lockstep: shared\n") : down,
        tool::frameDown,
        schema,
        wishes);
  }

  /** For a down part: a warning about the data that it drops. */
  public Optional<String> dataDropped() {
    return dataDropped(file.name(), numbered());
  }

  /** As a live plan is asked about it. */
  public LivePlanRequest.Script question() {
    return new LivePlanRequest.Script(file.name(), source.sql(), steps, true);
  }

  /** Its own text, at its lines in the file. */
  public String numbered() {
    return "\n".repeat(body.firstLine() - 1) + body.plain();
  }

  public static Optional<String> dataDropped(String name, String down) {
    List<String> drops = Losses.of(down);
    return drops.isEmpty()
        ? Optional.empty()
        : Optional.of("undoing " + name + " loses data: it " + Texts.names(drops));
  }

  private static boolean isShared(MigrationFile file) {
    return file.role() != Role.CODE && ScriptText.saysShared(file.content().body().sql());
  }

  private static List<Script> ofEach(
      List<MigrationFile> files, Function<MigrationFile, Script> reading) {
    List<Script> scripts = new ArrayList<>();
    Set<FilesRefused.Fault> faults = new LinkedHashSet<>();
    for (MigrationFile file : files) {
      try {
        scripts.add(reading.apply(file));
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
      Body written,
      Function<Body, List<Body>> frame,
      @Nullable SchemaSetting schema,
      Wishes wishes) {
    boolean stepsOut = stepsOut(written);
    Body body = stepsOut ? written.followedBy("\n;COMMIT") : written;
    Source source = new Source();
    tool.opening().forEach(part -> source.add("", part));
    String prefix = schema == null || file.role() == Role.SCHEMA ? "" : schema.searchPath();
    for (Body part : frame.apply(body)) {
      refuseDownPart(part);
      source.add(prefix, part);
      prefix = "";
    }
    String sql = source.sql();
    try {
      boolean steps =
          body.noTransaction()
              || ((wishes.mayCut() || stepsOut) && Cuts.areNeeded(sql, wishes.online()));
      Planner.planMigration(sql, steps, wishes.online());
      return new Script(file, body, source, steps);
    } catch (Refused refused) {
      Integer line = refused.refusal().getLine();
      Source.Place place = line == null ? null : source.locate(line);
      throw new FilesRefused(
          place == null ? written.path() : place.path(),
          place == null ? null : place.line(),
          refused.refusal().getMessage());
    }
  }

  private static boolean stepsOut(Body body) {
    try {
      return !body.noTransaction() && Cuts.stepsOutOfItsTransaction(body.sql());
    } catch (Refused reportedByThePlanner) {
      return false;
    }
  }

  private static void refuseDownPart(Body body) {
    try {
      DownParts.refuse(body.plain());
    } catch (Refused refused) {
      throw new FilesRefused(
          body.path(),
          body.firstLine() - 1 + requireNonNull(refused.refusal().getLine()),
          refused.refusal().getMessage());
    }
  }
}
