package dev.lockstep.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Scripts;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The files under one or more folders, before any tool has given them a meaning. */
public final class Folder {
  private static final int MOST_FILES = 50_000;
  private static final Set<String> CODE =
      Set.of(
          "go", "java", "kt", "scala", "groovy", "class", "sh", "bash", "ps1", "bat", "cmd", "py",
          "js", "ts", "cjs", "mjs", "cts", "mts", "rs");

  /** Every tool looks at every name, with a few patterns that are constants. */
  private static final Map<String, Pattern> NAMES = new ConcurrentHashMap<>();

  /** A file, by the folder that was given and its path in there. */
  record Entry(Path root, Path relative) {
    Path path() {
      return root.resolve(relative);
    }

    String name() {
      return relative.getFileName().toString();
    }

    String stem() {
      return name().replaceFirst("\\.[^.]*$", "");
    }

    String extension() {
      return name().substring(name().lastIndexOf('.') + 1).toLowerCase(Locale.ROOT);
    }

    /** 1 for a file that lies directly in the given folder. */
    int depth() {
      return relative.getNameCount();
    }

    /** Whether it lies directly in the given folder, and its name matches in any letter case. */
    boolean isNamed(String pattern) {
      return depth() == 1
          && NAMES
              .computeIfAbsent(pattern, text -> Pattern.compile(text, Pattern.CASE_INSENSITIVE))
              .matcher(name())
              .matches();
    }

    boolean isSql() {
      return extension().equals("sql");
    }

    boolean isCode() {
      return CODE.contains(extension());
    }
  }

  final List<Path> roots;
  final List<Entry> entries = new ArrayList<>();
  private final Map<Path, String> comments = new HashMap<>();

  /** {@code skip} are globs of names that the user has declared to be no migrations. */
  public Folder(List<Path> roots, List<String> skip) {
    this.roots = roots;
    List<PathMatcher> skipped = skip.stream().map(Folder::glob).toList();
    Set<Path> seen = new HashSet<>();
    for (Path root : roots) {
      list(root, skipped).stream()
          .map(relative -> new Entry(root, relative))
          .filter(entry -> seen.add(entry.path().toAbsolutePath().normalize()))
          .forEach(entries::add);
    }
  }

  /** Without a byte order mark. */
  static String text(Path path) {
    return text(path, UTF_8);
  }

  static String text(Path path, java.nio.charset.Charset charset) {
    try {
      return withoutMark(Scripts.read(path, charset));
    } catch (Problem e) {
      throw new FilesRefused(path, null, String.valueOf(e.getMessage()));
    }
  }

  static String withoutMark(String text) {
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  /** Whether an SQL file has a comment line that matches, whatever its encoding. */
  boolean hasComment(Entry entry, Pattern comment) {
    return entry.isSql()
        && comment.matcher(comments.computeIfAbsent(entry.path(), Folder::comments)).find();
  }

  private static String comments(Path path) {
    return beginning(path, Limits.SCRIPT_BYTES)
        .lines()
        .filter(line -> line.stripLeading().startsWith("--"))
        .map(line -> Texts.clip(line, 200))
        .collect(Collectors.joining("\n"));
  }

  /** For looking at ASCII in a file of any size and encoding. */
  static String beginning(Path path, int bytes) {
    try (InputStream in = Files.newInputStream(path)) {
      String text = new String(in.readNBytes(bytes), ISO_8859_1);
      return text.startsWith("\u00EF\u00BB\u00BF") ? text.substring(3) : text;
    } catch (IOException e) {
      throw new Problem("cannot read " + path + ": " + Scripts.describe(e), e);
    }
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
}
