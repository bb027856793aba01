package dev.lockstep.tools;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@code name:value} pairs on one of Liquibase's comment lines, and the filters among them. */
final class Attributes {
  private static final Pattern PAIR =
      Pattern.compile("(?<!\\S)(\\w+):[ \\t]*(\"[^\"]*\"|'[^']*'|(?!\\w+:)\\S*)");

  private static final Pattern NAME = Pattern.compile("\"[^\"]*\"|(?<![^\\s(])(\\w+):");

  /** What a value looks like, by the attributes that have it. */
  private static final Map<String, Pattern> OF_CHANGE_SETS =
      forms(
          Map.of(
              "runAlways runOnChange runInTransaction failOnError splitStatements stripComments rollbackSplitStatements runWith",
              "\\w+",
              "ignore",
              "\\w*",
              "dbms",
              "[^,][\\w!,]+",
              "context contextFilter labels",
              "\"[^\"]*\"|\\S*",
              "logicalFilePath endDelimiter rollbackEndDelimiter created",
              "\\S*"));

  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final Path path;
  private final @Nullable Integer line;

  Attributes(Path path, int line, String text) {
    this.path = path;
    this.line = line;
    PAIR.matcher(text)
        .results()
        .forEach(pair -> values.put(pair.group(1), unquoted(pair.group(2))));
  }

  /** For an element of a master changelog. */
  Attributes(Path path, Map<String, String> given) {
    this.path = path;
    this.line = null;
    values.putAll(given);
  }

  /**
   * Those of a {@code --changeset} line. Liquibase looks for each name anywhere in it, takes the
   * last one that a value follows at once, and ends each kind of value in its own way.
   */
  static Attributes ofChangeSet(Path path, int line, String text) {
    Attributes attributes = new Attributes(path, line, "");
    NAME.matcher(text)
        .results()
        .filter(name -> name.group(1) != null)
        .forEach(name -> attributes.values.put(name.group(1), ""));
    OF_CHANGE_SETS.forEach(
        (name, form) -> {
          Matcher value = form.matcher(text);
          if (value.lookingAt()) {
            attributes.values.put(name, unquoted(value.group(1)).strip());
          }
        });
    return attributes;
  }

  private static Map<String, Pattern> forms(Map<String, String> byNames) {
    Map<String, Pattern> forms = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    byNames.forEach(
        (names, value) ->
            Stream.of(names.split(" ", -1))
                .forEach(
                    name ->
                        forms.put(
                            name,
                            Pattern.compile("(?i).*(?<![a-z])" + name + ":(" + value + ")"))));
    return forms;
  }

  /** Refuses one that no change set has. */
  void requireOnlyOfChangeSets() {
    requireOnly(String.join("|", OF_CHANGE_SETS.keySet()));
  }

  /** The names that are written without a value, which Liquibase passes over. */
  List<String> empty() {
    return values.keySet().stream()
        .filter(
            name ->
                OF_CHANGE_SETS.containsKey(name)
                    && text(name).isEmpty()
                    && !name.equalsIgnoreCase("endDelimiter"))
        .toList();
  }

  static String unquoted(String text) {
    return text.matches("\".*\"|'.*'") ? text.substring(1, text.length() - 1) : text;
  }

  String text(String name) {
    return values.getOrDefault(name, "");
  }

  boolean flag(String name, boolean usual) {
    if (!text(name).matches("(?i)true|false|")) {
      throw refused(name + " must be true or false");
    }
    return text(name).isEmpty() ? usual : Boolean.parseBoolean(text(name));
  }

  /** {@code known} is a regular expression. */
  void requireOnly(String known) {
    values.keySet().stream()
        .filter(name -> !name.matches("(?i)" + known))
        .findFirst()
        .ifPresent(
            name -> {
              throw refused(
                  "Lockstep cannot follow the attribute " + name + "; correct it, or remove it");
            });
  }

  /** Why Liquibase would pass over what these attributes belong to, or null. */
  @Nullable String excluded(Choices choices) {
    List<String> databases = words(text("dbms"));
    boolean others =
        databases.stream().anyMatch(name -> !name.startsWith("!"))
            && !databases.contains("postgresql");
    if (!databases.contains("all")
        && (others || databases.contains("!postgresql") || databases.contains("none"))) {
      return "dbms:" + text("dbms");
    }
    if (flag("ignore", false)) {
      return "ignore:true";
    }
    List<String> contexts = words(String.join(",", choices.contexts()));
    // Without contexts, Liquibase leaves out only what demands one.
    boolean unfiltered = (contexts.isEmpty() || contexts.contains("*")) && !context().contains("@");
    if (!context().isEmpty() && !unfiltered && !holds(context(), contexts)) {
      return "context:" + context();
    }
    List<String> labels = words(text("labels"));
    boolean unlabelled = labels.isEmpty() && !choices.labels().contains("@");
    return choices.labels().isBlank() || unlabelled || holds(choices.labels(), labels)
        ? null
        : "labels:" + text("labels");
  }

  /**
   * Liquibase would run everything, test data too, so a forgotten flag must not look like a choice.
   */
  void requireContextChosen(Choices choices) {
    if (!context().isEmpty() && choices.contexts().isEmpty()) {
      throw refused(
          "it has context:"
              + context()
              + "; say which contexts to run with --context, or give --context '*' for all, as Liquibase runs without any");
    }
  }

  private String context() {
    return text("contextFilter").isEmpty() ? text("context") : text("contextFilter");
  }

  private boolean holds(String expression, List<String> names) {
    try {
      return new Condition(
              expression,
              ",|(?<![^\\s)])or(?![^\\s(])",
              "(?<![^\\s)])and(?![^\\s(])",
              "!|(?<![^\\s(])not(?![^\\s(])")
          .holds(term -> names.contains(term.replaceFirst("^@", "").toLowerCase(Locale.ROOT)));
    } catch (IllegalArgumentException e) {
      throw refused(
          "the expression " + expression + " cannot be read; join names by and, or, commas and !");
    }
  }

  private static List<String> words(String list) {
    return Stream.of(list.toLowerCase(Locale.ROOT).split(",", -1))
        .map(String::strip)
        .filter(word -> !word.isEmpty())
        .toList();
  }

  FilesRefused refused(String message) {
    return new FilesRefused(path, line, message);
  }
}
