package dev.lockstep.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.output.Scripts;
import dev.lockstep.tools.Folder.Entry;
import dev.lockstep.tools.MigrationFile.Role;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Atlas: every {@code .sql} file in the order of the names, with {@code -- atlas:} directives at
 * the top.
 */
final class Atlas extends Tool {
  private static final Pattern DIRECTIVE =
      Pattern.compile("(?im)^[ \\t]*--[ \\t]*atlas:(\\w+)[ \\t]*(.*?)[ \\t]*$");
  private static final Pattern CHECKPOINT =
      Pattern.compile("(?im)^[ \\t]*--[ \\t]*atlas:checkpoint\\b");
  private static final Pattern UNSUMMED = Pattern.compile("[ -~]*atlas:sum +ignore");
  private static final Pattern ARCHIVED_DOWN =
      Pattern.compile("(?ms)^-- down\\.sql --$(.*?)(?=^-- \\S+ --$|\\z)");
  private static final String SUM = "atlas.sum";

  /** In a revision's type: someone has declared it applied. */
  private static final int RESOLVED = 4;

  Atlas(Folder folder, Choices choices) {
    super("atlas", folder, choices);
  }

  /** Atlas also keeps its sum file among other tools' files. */
  @Override
  Optional<Sign> sign(Entry entry) {
    return when(
        entry.isNamed(SUM) || (entry.depth() == 1 && folder.hasComment(entry, DIRECTIVE)),
        Sign.HINT);
  }

  @Override
  boolean take(Entry entry) {
    if (entry.isNamed(SUM)) {
      requireSum(entry);
      return true;
    }
    Role role = folder.hasComment(entry, CHECKPOINT) ? Role.BASELINE : Role.VERSIONED;
    return entry.depth() == 1
        && entry.isSql()
        && !NumberedTool.saysDown(entry)
        && found.add(
            migration(
                role,
                entry.stem().split("_", 2)[0],
                entry.name(),
                entry.path(),
                content(entry.path())));
  }

  @Override
  void arrange() {
    found.sort(Comparator.comparing(MigrationFile::name));
    // A checkpoint that is not due is never read, but a misplaced directive must not make one.
    found.stream()
        .filter(file -> file.role() == Role.BASELINE)
        .forEach(file -> read(file.path(), Folder.text(file.path())));
  }

  @Override
  String key(String version) {
    return number(version).filter(digits -> version.matches("\\d+")).orElse(version);
  }

  @Override
  public String rank(String version) {
    return TEXT_RANK + version + "_";
  }

  @Override
  Body read(Path path, String text) {
    String sql = text;
    boolean noTransaction = false;
    for (Matcher directive = DIRECTIVE.matcher(text); directive.find(); ) {
      String name = directive.group(1).toLowerCase(Locale.ROOT);
      String value = directive.group(2);
      String fault = null;
      if (Set.of("nolint", "lint", "sum").contains(name)) {
        continue;
      }
      if (!Set.of("checkpoint", "txmode", "delimiter").contains(name)
          || (name.equals("txmode") && !value.matches("(?i)none|file"))
          || (name.equals("delimiter") && value.isEmpty())) {
        fault =
            "Lockstep cannot follow "
                + directive.group().strip()
                + "; write the file as plain SQL without it";
      } else if (directive.start() > headerEnd(text, name.equals("delimiter"))) {
        fault =
            "Atlas ignores "
                + directive.group().strip()
                + " here; move it to the top of the file with a blank line below it, or remove it";
      } else if (name.equals("delimiter")) {
        sql =
            text.substring(0, directive.end())
                + Delimiters.replace(text.substring(directive.end()), delimiter(value));
      }
      if (fault != null) {
        throw new FilesRefused(path, Body.lineAt(text, directive.start()), fault);
      }
      noTransaction |= name.equals("txmode") && value.equalsIgnoreCase("none");
    }
    return new Body(path, sql, noTransaction);
  }

  /**
   * An archive of Atlas's can hold a down part. Lockstep cannot apply such a file, but may have
   * imported it.
   */
  @Override
  Optional<Body> readDown(Path path, String text) {
    Matcher part = ARCHIVED_DOWN.matcher(text);
    return !text.contains("atlas:txtar") || !part.find()
        ? Optional.empty()
        : Optional.of(
            new Body(path, Body.blank(text.substring(0, part.start(1))) + part.group(1), false));
  }

  /**
   * The end of the comment lines at the top; -1 if they are the first statement's, because no blank
   * line follows.
   */
  private static int headerEnd(String text, boolean needsNoBlankLine) {
    Matcher header = Pattern.compile("\\s*+(?:--.*+(?:\\R|\\z))*+").matcher(text);
    int end = header.lookingAt() ? header.end() : 0;
    return needsNoBlankLine || text.substring(end).lines().findFirst().orElse("").isBlank()
        ? end - 1
        : -1;
  }

  private static Pattern delimiter(String written) {
    return Pattern.compile(
        Stream.of(written.split("\\\\n", -1))
            .map(Pattern::quote)
            .collect(Collectors.joining("\\r?\\n")));
  }

  /** Each line of the sum file hashes the names and texts of all files up to its own. */
  private void requireSum(Entry sum) {
    List<String> listed =
        Folder.text(sum.path())
            .lines()
            .map(String::strip)
            .filter(line -> !line.isEmpty())
            .skip(1)
            .toList();
    List<Entry> files =
        new Folder(List.of(sum.root()), List.of())
            .entries.stream().filter(entry -> entry.depth() == 1 && entry.isSql()).toList();
    if (Hashes.savings().stream().noneMatch(saving -> sums(files, saving).equals(listed))) {
      List<String> computed = sums(files, Hashes.savings().get(1));
      String first =
          Stream.concat(
                  computed.stream().filter(line -> !listed.contains(line)),
                  listed.stream().filter(line -> !computed.contains(line)))
              .min(Comparator.naturalOrder())
              .orElse("");
      throw new FilesRefused(
          sum.path(),
          null,
          "it does not match the files, from "
              + first.replaceFirst(" h1:.*", "")
              + " on; if they are right, run atlas migrate hash, or give --skip atlas.sum");
    }
  }

  private static List<String> sums(List<Entry> files, UnaryOperator<String> saving) {
    MessageDigest running = Hashes.named("SHA-256");
    List<String> lines = new ArrayList<>();
    for (Entry file : files) {
      String text = saving.apply(Scripts.read(file.path(), UTF_8));
      running.update(file.name().getBytes(UTF_8));
      if (!UNSUMMED.matcher(text).lookingAt()) {
        running.update(text.getBytes(UTF_8));
        try {
          lines.add(
              file.name()
                  + " h1:"
                  + Base64.getEncoder().encodeToString(((MessageDigest) running.clone()).digest()));
        } catch (CloneNotSupportedException e) {
          throw new IllegalStateException(e);
        }
      }
    }
    return lines;
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("version", "applied", "total");
  }

  /** With a search path in its URL, Atlas keeps the table in that schema. */
  @Override
  public boolean keepsHistoryApart(HistoryTable table) {
    return table.schema().equals("atlas_schema_revisions");
  }

  /**
   * Atlas never runs a file that is older than the first revision, which may be a baseline or a
   * checkpoint.
   */
  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = new Applied();
    for (HistoryTable.Row row : table.rows()) {
      String version = row.text("version");
      if (version.startsWith(".atlas")) {
        continue;
      }
      if (row.number("applied") < row.number("total") && (row.number("type") & RESOLVED) == 0) {
        applied.addUnfinished(version);
      }
      applied.add(version);
    }
    applied.through = applied.versions.keySet().stream().findFirst().orElse(null);
    return applied;
  }
}
