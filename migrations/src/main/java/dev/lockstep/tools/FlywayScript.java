package dev.lockstep.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.tools.MigrationFile.Role;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** One of Flyway's SQL files, with its placeholders and the {@code .conf} file beside it. */
final class FlywayScript implements Content {
  private static final List<String> KEYS =
      List.of("executeInTransaction", "encoding", "placeholderReplacement", "shouldExecute");
  private static final String TIMESTAMP = "flyway:timestamp";
  private static final Pattern COMPARISON = Pattern.compile("(.*?)\\s*([=!])=\\s*(.*)");

  private final Path path;
  private final Path confPath;
  private final Role role;
  private final Choices choices;
  private @Nullable Map<String, String> conf;

  FlywayScript(Path path, Role role, Choices choices) {
    this.path = path;
    this.confPath = path.resolveSibling(path.getFileName() + ".conf");
    this.role = role;
    this.choices = choices;
  }

  @Override
  public Body body() {
    List<String> unknown =
        conf().keySet().stream()
            .filter(key -> KEYS.stream().noneMatch(key::equalsIgnoreCase))
            .toList();
    if (!unknown.isEmpty()) {
      throw new FilesRefused(
          confPath,
          null,
          "it has the unknown key " + unknown.get(0) + "; the keys are " + String.join(", ", KEYS));
    }
    return new Body(
        path,
        replaces() ? Placeholders.fill(path, 1, text(), this::value) : text(),
        !flag("executeInTransaction", true));
  }

  /** A repeatable one also changes with its placeholders' values. */
  @Override
  public String checksum() {
    return Content.checksum(role == Role.REPEATABLE ? filled() : text());
  }

  @Override
  public boolean runsAlways() {
    return role == Role.CALLBACK
        || (role == Role.REPEATABLE
            && replaces()
            && text().toLowerCase(Locale.ROOT).contains("${" + TIMESTAMP + "}"));
  }

  @Override
  public @Nullable String skipped() {
    try {
      return new Condition(setting("shouldExecute").orElse("true"), "\\|\\|", "&&", "(?!)")
              .holds(FlywayScript::isTrue)
          ? null
          : "shouldExecute is false";
    } catch (IllegalArgumentException e) {
      throw new FilesRefused(
          confPath,
          null,
          "shouldExecute cannot be read; write true, false, A==B or A!=B, joined by && and ||");
    }
  }

  private static boolean isTrue(String term) {
    Matcher comparison = COMPARISON.matcher(term);
    if (comparison.matches()) {
      return comparison.group(1).equals(comparison.group(3)) == comparison.group(2).equals("=");
    }
    if (!term.matches("(?i)true|false")) {
      throw new IllegalArgumentException();
    }
    return Boolean.parseBoolean(term);
  }

  /** Flyway accepts a repeatable file's checksum from before or after its placeholders. */
  List<String> flywayChecksums() {
    return Stream.of(text(), role == Role.REPEATABLE ? filled() : text())
        .map(
            text -> {
              CRC32 checksum = new CRC32();
              text.lines().forEach(line -> checksum.update(line.getBytes(UTF_8)));
              return Integer.toString((int) checksum.getValue());
            })
        .toList();
  }

  /** The time is left out, so that two deploys at once see the same file. */
  private String filled() {
    return replaces()
        ? Placeholders.fillKnown(
            text(), name -> name.equalsIgnoreCase(TIMESTAMP) ? Optional.empty() : value(name))
        : text();
  }

  private Optional<String> value(String name) {
    return choices
        .placeholders()
        .given(name)
        .or(
            () ->
                Optional.ofNullable(
                    switch (name.toLowerCase(Locale.ROOT)) {
                      case "flyway:defaultschema" -> choices.session().apply("schema");
                      case "flyway:user" -> choices.session().apply("user");
                      case "flyway:database" -> choices.session().apply("database");
                      case "flyway:table" -> choices.session().apply("table");
                      case TIMESTAMP ->
                          java.time.LocalDateTime.now(java.time.ZoneId.systemDefault())
                              .format(
                                  java.time.format.DateTimeFormatter.ofPattern(
                                      "uuuu-MM-dd HH:mm:ss"));
                      case "flyway:filename" -> path.getFileName().toString();
                      case "flyway:workingdirectory" -> Path.of("").toAbsolutePath().toString();
                      case "flyway:environment" -> "default";
                      default -> null;
                    }));
  }

  private boolean replaces() {
    return flag("placeholderReplacement", !choices.placeholders().off);
  }

  private String text() {
    String encoding = setting("encoding").orElse("UTF-8");
    try {
      return Folder.text(path, Charset.forName(encoding));
    } catch (IllegalArgumentException e) {
      throw new FilesRefused(
          confPath, null, "the encoding " + encoding + " is unknown; write one such as ISO-8859-1");
    }
  }

  private boolean flag(String key, boolean usual) {
    String value = setting(key).orElse(Boolean.toString(usual));
    if (!value.matches("(?i)true|false")) {
      throw new FilesRefused(confPath, null, key + " must be true or false");
    }
    return Boolean.parseBoolean(value);
  }

  private Optional<String> setting(String key) {
    return Optional.ofNullable(conf().get(key))
        .map(
            value -> {
              try {
                return Placeholders.fill(confPath, 1, value, this::value).strip();
              } catch (FilesRefused e) {
                throw new FilesRefused(
                    confPath,
                    null,
                    key
                        + " has a placeholder with no value: "
                        + value
                        + "; give it one with --placeholder");
              }
            });
  }

  private Map<String, String> conf() {
    if (conf == null) {
      Properties properties = new Properties();
      try {
        properties.load(
            new StringReader(
                Files.exists(confPath) ? Folder.text(confPath).replace("\\", "\\\\") : ""));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      Map<String, String> read = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
      properties
          .stringPropertyNames()
          .forEach(
              key -> read.put(key.replaceFirst("^flyway\\.", ""), properties.getProperty(key)));
      conf = read;
    }
    return conf;
  }
}
