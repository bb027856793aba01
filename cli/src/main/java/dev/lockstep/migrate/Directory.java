package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.cli.Scripts;
import dev.lockstep.events.Problem;
import dev.lockstep.migrate.MigrationFile.Role;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The migrations of one or more folders, in their convention's order, and what else was found
 * there.
 */
public final class Directory {
  private static final int MOST_FILES = 50_000;

  private static final Pattern FLYWAY =
      Pattern.compile("([VUB])(\\d[\\d._]*?)(?:__.*)?\\.(\\w+)|R__(.+)\\.(\\w+)");
  private static final Pattern NUMBERED =
      Pattern.compile("(?i)(\\d+)(?:_.*?)?(\\.up|\\.down)?\\.(\\w+)");
  private static final Pattern CALLBACK =
      Pattern.compile(
          "(?i)(before|after)(Each)?(Migrate|Repeatables|Versioned|Baseline|Clean|Info|Validate|Repair|Undo|Connect).*|createSchema.*");
  private static final Set<String> CODE =
      Set.of(
          "go", "java", "kt", "scala", "groovy", "class", "sh", "bash", "ps1", "bat", "cmd", "py",
          "js", "ts", "rs");

  public final Convention convention;
  public final List<MigrationFile> files = new ArrayList<>();

  /** What does not run, and why. */
  public final List<String> notes = new ArrayList<>();

  private final List<String> misnamed = new ArrayList<>();

  /** {@code skip} are globs of names that the user has declared to be no migrations. */
  public Directory(List<Path> roots, @Nullable Convention chosen, List<String> skip) {
    List<PathMatcher> skipped = skip.stream().map(Directory::glob).toList();
    Map<Path, List<Path>> found = new LinkedHashMap<>();
    roots.forEach(root -> found.put(root, list(root, skipped)));
    convention = chosen == null ? recognise(found) : chosen;
    Set<Path> seen = new HashSet<>();
    found.forEach(
        (root, paths) ->
            paths.stream()
                .filter(path -> seen.add(root.resolve(path).toAbsolutePath().normalize()))
                .forEach(path -> take(root, path)));
    files.sort(
        Comparator.comparing((MigrationFile file) -> file.role() == Role.REPEATABLE)
            .thenComparing(MigrationFile::rank)
            .thenComparing(MigrationFile::version));
    if (!misnamed.isEmpty()) {
      throw Refusals.of(
          "these look like migrations, but are not named as "
              + convention.word()
              + " names them; rename them, or leave them out with --skip",
          misnamed);
    }
    List<String> duplicates =
        files.stream()
            .collect(
                Collectors.groupingBy(
                    MigrationFile::key,
                    LinkedHashMap::new,
                    Collectors.mapping(file -> file.path().toString(), Collectors.toList())))
            .values()
            .stream()
            .filter(same -> same.size() > 1)
            .map(same -> String.join(" and ", same))
            .toList();
    if (!duplicates.isEmpty()) {
      throw Refusals.of("a version or description is used twice", duplicates);
    }
  }

  /** The last versioned migration that a user can mean. */
  public Optional<MigrationFile> find(String text) {
    return files.stream()
        .filter(file -> file.isCalled(text))
        .max(
            Comparator.comparing((MigrationFile file) -> file.role() != Role.BASELINE)
                .thenComparing(MigrationFile::rank));
  }

  public MigrationFile require(String flag, String text) {
    return find(text)
        .orElseThrow(() -> new Problem(flag + ": no migration has the version or name " + text));
  }

  private void take(Path root, Path relative) {
    Path path = root.resolve(relative);
    String name = relative.getFileName().toString();
    boolean taken =
        switch (convention) {
          case FLYWAY -> takeFlyway(path, name);
          case PRISMA, DIESEL ->
              relative.getNameCount() == 2
                  && takeFolder(path, relative.getName(0).toString(), name);
          case NUMBERED, GOOSE, DBMATE -> relative.getNameCount() == 1 && takeNumbered(path, name);
        };
    boolean inOwnPlace = convention == Convention.FLYWAY || relative.getNameCount() == 1;
    boolean numbered = name.matches("(?i)([vb]?\\d|r_).*");
    if (taken || name.toLowerCase(Locale.ROOT).endsWith(".sql.conf")) {
      return;
    }
    if (isSql(name) && convention == Convention.FLYWAY && CALLBACK.matcher(name).matches()) {
      notes.add(
          path
              + " is a Flyway callback, which Lockstep does not run; submit it yourself, or make it a repeatable migration");
    } else if (isSql(name)
        && (inOwnPlace
            ? numbered
            : isFolderPerMigration()
                && !hasScript(path.getParent())
                && relative.toString().matches("\\d.*"))) {
      misnamed.add(path.toString());
    } else if (isSql(name)
        || (inOwnPlace && numbered)
        || (CODE.contains(extension(name))
            && isFolderPerMigration()
            && relative.getNameCount() == 2)) {
      notes.add(path + " is not a migration of " + convention.word() + ", and does not run");
    }
  }

  private boolean takeFlyway(Path path, String name) {
    Matcher form = FLYWAY.matcher(name);
    if (!form.matches() || !(isSql(name) || CODE.contains(extension(name)))) {
      return false;
    }
    boolean repeatable = form.group(1) == null;
    Optional<String> version =
        repeatable
            ? Optional.of(form.group(4).replace('_', ' '))
            : convention.normal(form.group(2));
    if (version.isEmpty() || (!isSql(name) && (repeatable || name.contains("$")))) {
      return false;
    }
    if (!name.startsWith("U")) {
      Role role =
          repeatable
              ? Role.REPEATABLE
              : !isSql(name) ? Role.CODE : name.startsWith("B") ? Role.BASELINE : Role.VERSIONED;
      files.add(
          new MigrationFile(
              convention,
              role,
              version.get(),
              name,
              path,
              saysFalse(path.resolveSibling(name + ".conf"), "executeInTransaction")));
    }
    return true;
  }

  private boolean takeFolder(Path path, String folder, String name) {
    boolean isScript = name.equalsIgnoreCase(scriptName());
    if (isScript) {
      files.add(
          new MigrationFile(
              convention,
              Role.VERSIONED,
              convention.normal(folder).orElseThrow(),
              folder,
              path,
              saysFalse(path.resolveSibling("metadata.toml"), "run_in_transaction")));
    }
    return isScript || (name.equalsIgnoreCase("down.sql") && hasScript(path.getParent()));
  }

  private boolean takeNumbered(Path path, String name) {
    Matcher form = NUMBERED.matcher(name);
    if (!form.matches() || !(isSql(name) || CODE.contains(extension(name)))) {
      return false;
    }
    // Tools disagree on a file that says "down" in another way, so it is never guessed at.
    if (form.group(2) == null
        && (name.matches("(?i).*(\\.(undo|rollback|revert)|-down)\\.sql")
            || (name.matches("(?i).*_down\\.sql")
                && Files.exists(
                    path.resolveSibling(name.replaceFirst("(?i)down(\\.sql)$", "up$1")))))) {
      return false;
    }
    if (!".down".equalsIgnoreCase(form.group(2)) && !name.endsWith("_test.go")) {
      files.add(
          new MigrationFile(
              convention,
              isSql(name) ? Role.VERSIONED : Role.CODE,
              convention.normal(form.group(1)).orElseThrow(),
              name,
              path,
              false));
    }
    return true;
  }

  private boolean isFolderPerMigration() {
    return convention == Convention.PRISMA || convention == Convention.DIESEL;
  }

  private String scriptName() {
    return convention == Convention.PRISMA ? "migration.sql" : "up.sql";
  }

  private boolean hasScript(@Nullable Path folder) {
    return Stream.of(requireNonNullElse(requireNonNull(folder).toFile().list(), new String[0]))
        .anyMatch(scriptName()::equalsIgnoreCase);
  }

  private static boolean saysFalse(Path settings, String key) {
    return Files.exists(settings)
        && Pattern.compile("(?im)^[\\s\\uFEFF]*(flyway\\.)?" + key + "\\s*=\\s*false\\b")
            .matcher(Scripts.read(settings.toString()))
            .find();
  }

  private static Convention recognise(Map<Path, List<Path>> found) {
    Map<Convention, Path> signs = new EnumMap<>(Convention.class);
    found.forEach(
        (root, paths) ->
            paths.forEach(
                path ->
                    sign(root, path)
                        .ifPresent(
                            convention -> signs.putIfAbsent(convention, root.resolve(path)))));
    // Among another tool's files, one that only has a number is reported as misnamed or as lacking
    // its annotation.
    if (signs.size() > 1) {
      signs.remove(Convention.NUMBERED);
    }
    if (signs.size() > 1) {
      throw Refusals.of(
          "the files follow more than one convention; choose one with --format",
          signs.entrySet().stream()
              .map(sign -> sign.getKey().word() + ": " + sign.getValue())
              .toList());
    }
    return signs.keySet().stream()
        .findFirst()
        .orElseThrow(
            () ->
                new Problem(
                    "no migration of Flyway, golang-migrate, sqlx, Prisma, Diesel, goose or dbmate is in "
                        + found.keySet().stream()
                            .map(Path::toString)
                            .collect(Collectors.joining(", "))
                        + "; if that is as it should be, name the tool with --format"));
  }

  private static Optional<Convention> sign(Path root, Path path) {
    String name = path.getFileName().toString();
    if (path.getNameCount() == 2 && name.matches("(?i)(migration|up)\\.sql")) {
      return Optional.of(name.equalsIgnoreCase("up.sql") ? Convention.DIESEL : Convention.PRISMA);
    }
    if (isSql(name) && name.matches("([VvB]\\d|R__).*")) {
      return Optional.of(Convention.FLYWAY);
    }
    if (path.getNameCount() > 1 || !NUMBERED.matcher(name).matches()) {
      return Optional.empty();
    }
    return isSql(name)
        ? Optional.of(UpPart.conventionOf(Script.text(root.resolve(path))))
        : Optional.of(Convention.GOOSE).filter(goose -> extension(name).equals("go"));
  }

  private static List<Path> list(Path root, List<PathMatcher> skipped) {
    if (!Files.isDirectory(root)) {
      throw new Problem(root + (Files.exists(root) ? " is not a folder" : ": no such folder"));
    }
    try (Stream<Path> all = Files.walk(root, FileVisitOption.FOLLOW_LINKS)) {
      List<Path> paths = all.limit(MOST_FILES + 1L).toList();
      if (paths.size() > MOST_FILES) {
        throw new Problem(
            root
                + " holds more than the limit of "
                + MOST_FILES
                + " files; is it the right folder?");
      }
      return paths.stream()
          .filter(path -> !Files.isDirectory(path))
          .map(root::relativize)
          .filter(
              path ->
                  IntStream.range(0, path.getNameCount())
                      .mapToObj(path::getName)
                      .noneMatch(
                          part ->
                              part.toString().startsWith(".")
                                  || skipped.stream()
                                      .anyMatch(glob -> glob.matches(part) || glob.matches(path))))
          .sorted()
          .toList();
    } catch (IOException | UncheckedIOException e) {
      throw new Problem(
          "cannot read "
              + root
              + ": "
              + Scripts.describe(
                  e instanceof UncheckedIOException wrapped
                      ? requireNonNull(wrapped.getCause())
                      : (IOException) e),
          e);
    }
  }

  private static PathMatcher glob(String pattern) {
    try {
      return FileSystems.getDefault().getPathMatcher("glob:" + pattern);
    } catch (IllegalArgumentException e) {
      throw new Problem("--skip " + pattern + " is not a valid glob", e);
    }
  }

  private static boolean isSql(String name) {
    return extension(name).equals("sql");
  }

  private static String extension(String name) {
    return name.substring(name.lastIndexOf('.') + 1).toLowerCase(Locale.ROOT);
  }
}
