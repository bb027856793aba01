package dev.lockstep.framework;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Quoting;
import dev.lockstep.sql.Query;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Rails writes each migration's number into its history, and notes its environment in a second
 * table.
 */
final class Rails extends Framework {
  private static final String LOADED =
      "Rails has loaded its schema file and marked the migrations as applied, without running them; set SCHEMA to a path that does not exist";

  private final String metadata;

  Rails(String table) {
    super("Rails", table);
    metadata = table.replace("schema_migrations", "ar_internal_metadata");
  }

  @Override
  public List<String> tables() {
    return List.of(table, metadata);
  }

  @Override
  public List<String> notReproduced() {
    return List.of(metadata);
  }

  @Override
  List<String> key() {
    return List.of("version");
  }

  @Override
  Optional<String> order() {
    return Optional.of("length(version), version");
  }

  /**
   * The environment is that of the capture. Unless it is production, a target that got it would
   * lose the protection against db:drop.
   */
  @Override
  public List<Observed> adapt(List<Observed> statements, Db db) throws SQLException {
    return super.adapt(statements, db).stream()
        .map(
            each ->
                each.touchesOnly(List.of(metadata))
                    ? metadataOf(each)
                    : each.records().size() > 1 ? each.as(Observed.Part.OBSTACLE, LOADED) : each)
        .toList();
  }

  private Observed metadataOf(Observed statement) {
    return statement.is(Query.Verb.INSERT, metadata)
            && statement.sql().literals().anyMatch("production"::equals)
        ? statement.as(
            Observed.Part.BOOKKEEPING,
            MAY_READ_CLOCK
                + "INSERT INTO "
                + statement.writes().get(0).quoted()
                + " (key, value, created_at, updated_at) VALUES ('environment', 'production', now(), now()) ON CONFLICT DO NOTHING;")
        : statement.as(Observed.Part.LEFT_OUT);
  }

  @Override
  String record(Observed statement, List<HistoryRow> rows) {
    return rows.stream()
        .map(row -> "(" + Quoting.literal(row.name()) + ")")
        .collect(
            Collectors.joining(
                ", ", "INSERT INTO " + rows.get(0).table() + " (version) VALUES ", ";"));
  }

  @Override
  public String fileName(HistoryRow row, List<String> printed) {
    return titled(
        row.name(),
        Pattern.compile("== " + Pattern.quote(row.name()) + " (\\S+): migrating"),
        printed);
  }
}
