package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Files;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A tool whose files are named {@code NUMBER_description.sql}, and run in the order of their
 * numbers.
 */
abstract class NumberedTool extends Tool {
  private static final Pattern NAME =
      Pattern.compile("(?i)(\\d+)(?:_.*?)?(\\.up|\\.down)?\\.(\\w+)");

  NumberedTool(String name, Folder folder, Choices choices) {
    super(name, folder, choices);
  }

  static boolean isNumbered(Entry entry) {
    return entry.depth() == 1 && NAME.matcher(entry.name()).matches();
  }

  @Override
  boolean take(Entry entry) {
    String name = entry.name();
    Matcher form = NAME.matcher(name);
    if (entry.depth() > 1 || !form.matches() || !(entry.isSql() || entry.isCode())) {
      return false;
    }
    // Tools disagree on a file that says "down" in another way, so it is never guessed at.
    if (form.group(2) == null && saysDown(entry)) {
      return false;
    }
    String version = normal(form.group(1)).orElseThrow();
    return ".down".equalsIgnoreCase(form.group(2))
        ? addDown(entry, version)
        : name.endsWith("_test.go") || add(entry, version, name);
  }

  static boolean saysDown(Entry entry) {
    return entry.isNamed(".*(\\.(down|undo|rollback|revert)|-down)\\.sql")
        || (entry.isNamed(".*_down\\.sql")
            && Files.exists(
                entry
                    .path()
                    .resolveSibling(entry.name().replaceFirst("(?i)down(\\.sql)$", "up$1"))));
  }

  @Override
  public Optional<String> normal(String version) {
    return number(version).filter(digits -> version.matches("\\d+"));
  }

  @Override
  public String rank(String version) {
    return numberRank(version);
  }
}
