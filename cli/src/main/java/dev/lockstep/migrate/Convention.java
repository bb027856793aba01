package dev.lockstep.migrate;

import dev.lockstep.events.Problem;
import dev.lockstep.query.Reports;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The ways in which migration tools name, order and record their files. */
public enum Convention {
  FLYWAY("flyway_schema_history", "schema_version"),
  /** golang-migrate and sqlx, whose files look alike. */
  NUMBERED("_sqlx_migrations", "schema_migrations"),
  PRISMA("_prisma_migrations"),
  DIESEL("__diesel_schema_migrations"),
  GOOSE("goose_db_version"),
  DBMATE("schema_migrations");

  @SuppressWarnings("ImmutableEnumChecker")
  private final List<String> tables;

  Convention(String... tables) {
    this.tables = List.of(tables);
  }

  public static Convention named(String name) {
    return Set.of("golang-migrate", "sqlx").contains(name.toLowerCase(Locale.ROOT))
        ? NUMBERED
        : Stream.of(values())
            .filter(convention -> convention.name().equalsIgnoreCase(name))
            .findFirst()
            .orElseThrow(
                () ->
                    new Problem(
                        "--format is one of flyway, golang-migrate, sqlx, prisma, diesel, goose and dbmate"));
  }

  /** Where its tool keeps the history. */
  public List<String> tables() {
    return tables;
  }

  public String word() {
    return this == NUMBERED ? "golang-migrate or sqlx" : Reports.word(this);
  }

  /**
   * One spelling for all that the tool takes for the same version. Empty if the text is no version.
   */
  Optional<String> normal(String version) {
    return switch (this) {
      case FLYWAY ->
          Optional.of(version.replaceFirst("^[Vv]", "").replace('_', '.'))
              .filter(text -> text.matches("\\d+(\\.\\d+)*+"))
              .map(text -> text.replaceAll("(?<!\\d)0+(?=\\d)", "").replaceAll("(\\.0)++$", ""));
      case NUMBERED, GOOSE ->
          Optional.of(version)
              .filter(text -> text.matches("\\d+"))
              .map(text -> text.replaceFirst("^0+(?=\\d)", ""));
      case DIESEL -> Optional.of(version.split("_", 2)[0].replace("-", ""));
      case PRISMA, DBMATE -> Optional.of(version);
    };
  }

  /** Text that sorts as the normal version does: each number follows its length. */
  String rank(String normal) {
    return switch (this) {
      case FLYWAY, NUMBERED, GOOSE ->
          Stream.of(normal.split("\\.", -1))
              .map(number -> "%03d%s".formatted(number.length(), number))
              .collect(Collectors.joining());
      case PRISMA, DIESEL -> normal;
      // It sorts by file name, in which an underscore follows the number.
      case DBMATE -> normal + "_";
    };
  }
}
