package dev.lockstep.tools;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.HistoryTool;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.tools.Folder.Entry;
import dev.lockstep.tools.MigrationFile.Role;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Flyway: {@code V1_2__x.sql}, {@code B}, {@code R} and {@code U} files and callbacks, also in
 * subfolders.
 */
final class Flyway extends Tool {
  private static final Pattern NAME =
      Pattern.compile("([VUB])(\\d[\\d._]*?)(?:__.*)?\\.(\\w+)|R__(.+)\\.(\\w+)");
  private static final Pattern SIGN = Pattern.compile("[VvB]\\d|R__");
  private static final Pattern CONFIGURATION = Pattern.compile("flyway(\\.user)?\\.(conf|toml)");
  private static final Pattern VERSION = Pattern.compile("[Vv]?(\\d+(?:\\.\\d+)*+)");

  /** Those that begin a number, and the parts at the end that are zero. */
  private static final Pattern ZEROS = Pattern.compile("(?<!\\d)0+(?=\\d)|(\\.0+)++$");

  private static final Pattern CALLBACK =
      Pattern.compile("((?:before|after)[A-Z][A-Za-z]*|createSchema)(?:__.*)?");

  /**
   * What happens in one run, in order. V and R stand for the versioned and the repeatable files.
   */
  private static final List<String> RUN =
      List.of(
          "beforeCreateSchema",
          "createSchema",
          "beforeValidate",
          "afterValidate",
          "beforeMigrate",
          "V",
          "afterVersioned",
          "beforeRepeatables",
          "R",
          "afterMigrateApplied",
          "afterMigrate",
          "afterMigrateOperationFinish");

  private static final Set<String> WITH_EACH =
      Set.of(
          "afterConnect",
          "beforeEachMigrate",
          "afterEachMigrate",
          "beforeEachUndo",
          "afterEachUndo");

  private final List<MigrationFile> withEach = new ArrayList<>();
  private final List<String> undoNotes = new ArrayList<>();

  Flyway(Folder folder, Choices choices) {
    super("flyway", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(entry.isSql() && SIGN.matcher(entry.name()).lookingAt(), Sign.OWN);
  }

  @Override
  boolean take(Entry entry) {
    String name = entry.name();
    if (CONFIGURATION.matcher(name).matches()) {
      return notes.add(
          entry.path()
              + " is not read; give its schemas and placeholders as --schema and --placeholder");
    }
    if (!entry.isSql() && !entry.isCode()) {
      return name.toLowerCase(Locale.ROOT).endsWith(".sql.conf");
    }
    Matcher form = NAME.matcher(name);
    if (!form.matches()) {
      return takeCallback(entry);
    }
    boolean repeatable = form.group(1) == null;
    Optional<String> version =
        repeatable ? Optional.of(form.group(4).replace('_', ' ')) : normal(form.group(2));
    if (version.isEmpty() || (entry.isCode() && (repeatable || name.contains("$")))) {
      return false;
    }
    Role role =
        repeatable
            ? Role.REPEATABLE
            : entry.isCode() ? Role.CODE : name.startsWith("B") ? Role.BASELINE : Role.VERSIONED;
    return name.startsWith("U")
        ? addDown(entry, version.get())
        : found.add(script(role, version.get(), entry));
  }

  private boolean takeCallback(Entry entry) {
    Matcher form = CALLBACK.matcher(entry.stem());
    String event = form.matches() ? form.group(1) : "";
    boolean runs = !event.matches("[VR]") && (RUN.contains(event) || WITH_EACH.contains(event));
    if (event.matches(".*Undo.*") && (!runs || entry.isCode())) {
      return undoNotes.add(
          entry.path()
              + " does not run; of the callbacks of an undo, only beforeEachUndo and afterEachUndo in SQL do");
    }
    if (event.matches("(before|after)EachMigrateStatement") || (runs && entry.isCode())) {
      throw new FilesRefused(
          entry.path(),
          null,
          "Lockstep cannot run a callback "
              + (entry.isCode() ? "that is not SQL" : "around each statement")
              + "; make it an SQL callback such as afterEachMigrate.sql, or leave it out with --skip");
    }
    if (runs) {
      return (RUN.contains(event) ? found : withEach)
          .add(script(Role.CALLBACK, entry.stem(), entry));
    }
    if (event.matches(".*(Migrate|Validate).*Error")) {
      return notes.add(
          entry.path()
              + " is a callback for failures, and does not run: a file that fails is rolled back on every node");
    }
    // Those of Flyway's other commands.
    return event.matches("(before|after)(Each)?(Clean|Baseline|Repair|Info).*");
  }

  private MigrationFile script(Role role, String version, Entry entry) {
    return migration(
        role, version, entry.name(), entry.path(), new FlywayScript(entry.path(), role, choices));
  }

  @Override
  void arrange() {
    Comparator<MigrationFile> order =
        Comparator.comparing((MigrationFile file) -> RUN.indexOf(event(file)))
            .thenComparing(MigrationFile::rank)
            .thenComparing(file -> file.version().replace('_', ' '));
    found.sort(order);
    withEach.sort(order);
  }

  private static String event(MigrationFile file) {
    return file.role() == Role.CALLBACK
        ? file.version().split("__", 2)[0]
        : file.role() == Role.REPEATABLE ? "R" : "V";
  }

  @Override
  boolean isMisnamed(Entry entry) {
    return entry.isSql() && looksNumbered(entry);
  }

  @Override
  boolean isNoteworthy(Entry entry) {
    return entry.isSql() || looksNumbered(entry);
  }

  @Override
  public Optional<String> normal(String version) {
    return Optional.of(VERSION.matcher(version.replace('_', '.')))
        .filter(Matcher::matches)
        .map(form -> ZEROS.matcher(form.group(1)).replaceAll(""));
  }

  @Override
  public String rank(String version) {
    return Stream.of(version.split("\\.", -1)).map(Tool::numberRank).collect(Collectors.joining());
  }

  @Override
  public boolean runsLast(MigrationFile file) {
    return file.rank().isEmpty();
  }

  @Override
  public boolean isCalledFor(MigrationFile callback, List<MigrationFile> due) {
    if (event(callback).matches(".*(reateSchema|Validate)")
        && due.stream().anyMatch(file -> file.role() == Role.SCHEMA)) {
      throw new FilesRefused(
          callback.path(),
          null,
          "whether Flyway runs it depends on whether a node has the schema yet; submit it yourself if it should run, and leave it out of this first run with --skip");
    }
    return switch (event(callback)) {
      case "beforeCreateSchema", "createSchema" -> false;
      case "beforeRepeatables" -> due.stream().anyMatch(file -> file.role() == Role.REPEATABLE);
      case "afterMigrateApplied" -> due.stream().anyMatch(file -> file.role().isMigration());
      default -> true;
    };
  }

  /** Each file has a session of its own, so afterConnect runs with each. */
  @Override
  public List<Body> opening() {
    return bodies("afterConnect").stream().map(Flyway::requireOnlySettings).toList();
  }

  @Override
  public List<Body> frame(MigrationFile file, Body own) {
    return file.role().isMigration()
        ? between("beforeEachMigrate", own, "afterEachMigrate")
        : List.of(own);
  }

  @Override
  public List<Body> frameDown(Body down) {
    return between("beforeEachUndo", down, "afterEachUndo");
  }

  @Override
  public List<String> notesOnUndoing() {
    return undoNotes;
  }

  @Override
  Content downFile(Path path) {
    return new FlywayScript(path, Role.VERSIONED, choices);
  }

  private List<Body> between(String before, Body own, String after) {
    return Stream.of(bodies(before), List.of(own), bodies(after)).flatMap(List::stream).toList();
  }

  private List<Body> bodies(String event) {
    return withEach.stream()
        .filter(file -> event(file).equals(event) && file.content().skipped() == null)
        .map(file -> file.content().body())
        .toList();
  }

  private static Body requireOnlySettings(Body callback) {
    try {
      Lexer.statements(callback.sql())
          .filter(sql -> !(sql.command() instanceof SessionCommand.Setting))
          .findFirst()
          .ifPresent(
              sql -> {
                throw new Refused(
                    sql.line(),
                    "afterConnect may only change settings here; move this statement to beforeMigrate.sql");
              });
      return callback;
    } catch (Refused e) {
      throw new FilesRefused(callback.path(), e.refusal().getLine(), e.refusal().getMessage());
    }
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("installed_rank");
  }

  @Override
  public boolean runsBesideItsHistory() {
    return true;
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = new Applied();
    applied.inOrder = true;
    for (HistoryTable.Row row : table.by("installed_rank")) {
      String written = row.text("version");
      String version =
          written.isEmpty()
              ? Role.REPEATABLE.key(row.text("description"))
              : normal(written).orElse(written);
      String type = row.text("type");
      if (row.is("success", false)) {
        applied.addUnfinished(version);
      } else if (type.startsWith("UNDO") || type.equals("DELETE")) {
        applied.versions.remove(version);
      } else if (type.endsWith("BASELINE")) {
        applied.through = normal(written).orElse(null);
      } else if (!type.equals("SCHEMA")) {
        applied.versions.put(version, row.text("checksum"));
      }
    }
    return applied;
  }

  @Override
  public boolean isUnchanged(MigrationFile file, String checksum) {
    return !(file.content() instanceof FlywayScript script)
        || script.flywayChecksums().contains(checksum);
  }

  @Override
  public Optional<Keeping> keeping() {
    Map<Path, Path> relative =
        folder.entries.stream()
            .collect(Collectors.toMap(Entry::path, Entry::relative, (first, second) -> first));
    return Optional.of(
        new Keeping(
            HistoryTool.FLYWAY,
            "flyway_schema_history",
            file -> entry(file, requireNonNull(relative.get(file.path())))));
  }

  private static Optional<Keeping.Entry> entry(MigrationFile file, Path relative) {
    Matcher form = NAME.matcher(file.name());
    if (!form.matches() || !(file.content() instanceof FlywayScript script)) {
      return Optional.empty();
    }
    String description =
        file.name()
            .replaceFirst("\\.\\w+$", "")
            .replaceFirst("(?s)^.*?(__|$)", "")
            .replace('_', ' ');
    return Optional.of(
        new Keeping.Entry(
            requireNonNullElse(form.group(2), "").replace('_', '.'),
            description.length() <= 200 ? description : description.substring(0, 197) + "...",
            relative.toString().replace('\\', '/'),
            script.flywayChecksums().get(1)));
  }
}
