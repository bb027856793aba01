package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Digests;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Lays out the proof of a foreign key, so that the vote can add it NOT VALID. Its rows are scanned
 * once. Unless a key that the tables have enforces it meanwhile, the values that come and go after
 * that are logged, and checked with each replay.
 */
final class KeyProof {
  private static final String ENFORCED =
      """
      SELECT FROM pg_catalog.pg_constraint WHERE contype = 'f' AND convalidated AND conrelid = ? AND confrelid = ? AND (confmatchtype = 'f') = ?
        AND ARRAY(SELECT attname FROM pg_catalog.unnest(conkey) WITH ORDINALITY given (number, place) JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place) = ?::name[]
        AND ARRAY(SELECT attname FROM pg_catalog.unnest(confkey) WITH ORDINALITY given (number, place) JOIN pg_catalog.pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place) = ?::name[]
      """;
  private static final String COLUMN =
      "SELECT attname, atttypid FROM pg_catalog.pg_attribute WHERE attrelid = ? AND attnum = ?::smallint AND NOT attisdropped";
  private static final String LEAVES =
      """
      SELECT oid::pg_catalog.regclass::text FROM pg_catalog.pg_class WHERE relkind = 'r'
        AND oid = ANY (ARRAY(SELECT relid::oid FROM pg_catalog.pg_partition_tree(?::pg_catalog.regclass)) || ?::pg_catalog.regclass::oid)
      """;

  /** What staging can know of the values at one end. */
  private enum Values {
    THERE,
    /** The table or the column is new. */
    NONE,
    /** The vote will change them. */
    UNKNOWN
  }

  /**
   * Where the values at one end are before the vote.
   *
   * @param source the application's table
   * @param holder that, or its shadow
   * @param origins the columns of the source that have the same values; fewer if one has none
   */
  private record Side(
      Values values,
      long source,
      String holder,
      boolean shadow,
      List<String> columns,
      List<String> origins) {
    static Side without(Values values, long source) {
      return new Side(values, source, "", false, List.of(), List.of());
    }
  }

  private final Workshop workshop;
  private final Orders orders;
  private final List<Rehearsal.Result> copies;
  private final ForeignKey key;
  private final String name;

  KeyProof(Workshop workshop, Orders orders, List<Rehearsal.Result> copies, ForeignKey key) {
    this.workshop = workshop;
    this.orders = orders;
    this.copies = copies;
    this.key = key;
    name = "key_" + Digests.of(key.identity(), 12);
  }

  /** {@code table} is the one that an obstacle is about. */
  void create(Db db, String table) throws SQLException {
    Side from = side(db, key.from());
    Side to = side(db, key.to());
    if (from.values() == Values.NONE) {
      orders.provenKeys.add(key.identity());
      return;
    }
    boolean enforced =
        db.exists(
            ENFORCED,
            from.source(),
            to.source(),
            key.matchFull(),
            from.origins().toArray(String[]::new),
            to.origins().toArray(String[]::new));
    boolean known = from.values() == Values.THERE && to.values() != Values.UNKNOWN;
    if (known && isReadable(db, from) && isReadable(db, to)) {
      scan(db, from, to, enforced);
    } else if (!enforced) {
      if (Table.find(db, Table.nameOf(db, from.source())).filter(Table::big).isPresent()) {
        throw new Unfit(
            table,
            "the foreign key "
                + key.name()
                + " cannot be checked ahead: "
                + (known
                    ? "the worker's role may not read all rows of both its tables"
                    : "a statement that is not staged changes its columns"),
            "Add the key NOT VALID, and validate it in a later saga");
      }
      return;
    }
    orders.provenKeys.add(key.identity());
  }

  private void scan(Db db, Side from, Side to, boolean enforced) throws SQLException {
    List<String> own = from.columns().stream().map(column -> "c." + column).toList();
    String orphans = workshop.name(name + "_orphans");
    db.send(
        workshop.view(
            orphans,
            "SELECT "
                + text(own)
                + " FROM "
                + rows(db, from)
                + " c WHERE "
                + isOrphan(db, own, to)));
    orders.steps.add(
        new Orders.Step(
            Orders.Kind.PROOF,
            position(),
            "checking the foreign key " + key.name(),
            List.of("SELECT " + failure(orphans))));
    if (enforced) {
      return;
    }
    List<String> logged = IntStream.range(0, own.size()).mapToObj(i -> "l.k" + i).toList();
    String arrived = capture(db, from, "_from", Capture.Rows.ARRIVING);
    suspect(
        db,
        "SELECT * FROM " + arrived + " l WHERE " + isOrphan(db, logged, to),
        arrived,
        logged,
        rows(db, from)
            + " c WHERE "
            + (key.matchFull()
                ? "pg_catalog.record_image_eq(ROW("
                    + String.join(", ", own)
                    + "), ROW("
                    + String.join(", ", logged)
                    + "))"
                : compare(own, key.from().equals(), logged, key.from())));
    if (to.values() == Values.THERE) {
      String left = capture(db, to, "_to", Capture.Rows.LEAVING);
      suspect(
          db,
          "SELECT * FROM %s l WHERE NOT EXISTS (SELECT FROM %s p WHERE %s)"
              .formatted(
                  left, rows(db, to), compare(referred(to), key.to().equals(), logged, key.to())),
          left,
          logged,
          rows(db, from) + " c WHERE " + compare(logged, key.equals(), own, key.to()));
    }
  }

  /** The referring table may have no index, so it is asked only about values that are missing. */
  private void suspect(Db db, String missing, String log, List<String> logged, String referring)
      throws SQLException {
    db.send(
        workshop.view(
            log + "_orphans",
            "SELECT %s FROM (%s OFFSET 0) l WHERE EXISTS (SELECT FROM %s)"
                .formatted(text(logged), missing, referring)));
    orders.checks.add(
        "IF EXISTS (SELECT FROM %1$s) THEN PERFORM %2$s; DELETE FROM %1$s; END IF;"
            .formatted(log, failure(log + "_orphans")));
  }

  private String capture(Db db, Side side, String suffix, Capture.Rows rows) throws SQLException {
    Capture capture = new Capture(workshop, name + suffix, side.columns());
    capture.create(db, side.holder());
    orders.logs.add(capture.log());
    List<String> triggers =
        db.texts(LEAVES, side.holder(), side.holder()).stream()
            .flatMap(leaf -> capture.triggers(leaf, rows).stream())
            .toList();
    if (side.shadow()) {
      // Any earlier, they would log every row of the copy.
      orders.steps.add(new Orders.Step(Orders.Kind.BUILD, position(), "", triggers));
    } else {
      orders.triggers.addAll(triggers);
      LongStream.of(Table.find(db, side.holder()).orElseThrow().members(db))
          .forEach(orders.watched::add);
    }
    return capture.log();
  }

  private String isOrphan(Db db, List<String> values, Side to) throws SQLException {
    return "pg_catalog.num_nonnulls(%s) OPERATOR(pg_catalog.>=) %s"
            .formatted(String.join(", ", values), key.matchFull() ? 1 : values.size())
        + (to.values() == Values.NONE
            ? ""
            : " AND NOT EXISTS (SELECT FROM %s p WHERE %s)"
                .formatted(rows(db, to), compare(referred(to), key.equals(), values, key.to())));
  }

  private String failure(String orphans) {
    return workshop.failure(
            "23503",
            Db.literal(
                "insert or update on table %s violates foreign key constraint %s"
                    .formatted(Db.name(key.from().ownName()), Db.name(key.name()))),
            "pg_catalog.concat(%s, value, %s)"
                .formatted(
                    Db.literal("Key (" + String.join(", ", key.from().columns()) + ")=("),
                    Db.literal(") is not present in table " + Db.name(key.to().ownName()) + ".")))
        + " FROM (SELECT pg_catalog.min(value) AS value FROM "
        + orphans
        + ") found WHERE value IS NOT NULL";
  }

  /** Of the last statement that adds a foreign key, if there is one. */
  private int position() {
    ScriptRun run = workshop.run;
    Predicate<Action> adds =
        action ->
            action.getKind() == ActionKind.FOREIGN_KEY
                && action.getColumns().equals(key.from().columns());
    int adding =
        run.lastPosition(
            statement ->
                statement.getAlteration() != null
                    && statement.getAlteration().getActions().stream().anyMatch(adds));
    return adding >= 0 || copies.isEmpty() ? adding : copies.get(0).position();
  }

  private Side side(Db db, ForeignKey.End end) throws SQLException {
    for (Rehearsal.Result copy : copies) {
      if (copy.sources().containsKey(end.table())) {
        return inShadow(copy, end);
      }
    }
    String table = Table.nameOf(db, end.table());
    if (table.isEmpty()) {
      return Side.without(Values.NONE, 0);
    }
    List<String> names = new ArrayList<>();
    for (int i = 0; i < end.numbers().size(); i++) {
      Map.Entry<String, Long> column =
          db.first(
                  COLUMN,
                  row -> Map.entry(row.getString(1), row.getLong(2)),
                  end.table(),
                  end.numbers().get(i))
              .orElse(null);
      if (isComputed(end, end.columns().get(i))
          || (column == null
              ? end.filled() || (key.matchFull() && end.numbers().size() > 1)
              : !isSameType(column.getValue(), end.types().get(i)))) {
        return Side.without(Values.UNKNOWN, end.table());
      } else if (column == null) {
        return Side.without(Values.NONE, end.table());
      }
      names.add(column.getKey());
    }
    return new Side(
        Values.THERE, end.table(), table, false, names.stream().map(Db::name).toList(), names);
  }

  private Side inShadow(Rehearsal.Result copy, ForeignKey.End end) {
    List<Field> fields = new ArrayList<>();
    for (int i = 0; i < end.numbers().size(); i++) {
      String number = end.numbers().get(i);
      String column = end.columns().get(i);
      copy.mapping().fields().stream()
          .filter(
              field ->
                  end.table() == copy.exchange().standIn()
                      ? number.equals("" + field.number())
                      : column.equals(field.name()))
          .forEach(fields::add);
    }
    long source = copy.source(end.table());
    if (fields.size() < end.numbers().size()) {
      return Side.without(end.filled() ? Values.UNKNOWN : Values.NONE, source);
    }
    return new Side(
        Values.THERE,
        source,
        copy.model().members().stream()
            .filter(member -> member.oid() == end.table())
            .findFirst()
            .orElseThrow()
            .built(),
        true,
        fields.stream().map(Field::quoted).toList(),
        fields.stream().flatMap(field -> copy.mapping().origin(field).stream()).toList());
  }

  private static boolean isSameType(long before, String after) {
    return before == Long.parseLong(after)
        || Field.TEXTS.containsAll(List.of(before, Long.parseLong(after)));
  }

  /** Whether an expression of the script gives the column new values. */
  private boolean isComputed(ForeignKey.End end, String column) {
    for (int position = 0; position < workshop.run.statements().size(); position++) {
      Command command = workshop.run.sql(position).command();
      if (command instanceof Definition.AlterTable alter
          && alter.table().name().last().equals(end.ownName())
          && alter.clauses().stream()
              .anyMatch(
                  clause ->
                      clause instanceof Clause.ChangeType change
                          && change.column().equals(column)
                          && change.computes())) {
        return true;
      }
      Alteration staged = workshop.run.statements().get(position).getAlteration();
      if (staged != null
          && Expression.of(staged.getTable()).names().contains(end.ownName())
          && staged.getActions().stream()
              .anyMatch(
                  action ->
                      action.getKind() == ActionKind.FILL
                          && action.getColumns().contains(column))) {
        return true;
      }
    }
    return false;
  }

  private static boolean isReadable(Db db, Side side) throws SQLException {
    return side.values() == Values.NONE
        || db.exists(
            "SELECT FROM (VALUES (?::text)) given (name) WHERE pg_catalog.has_table_privilege(name, 'SELECT') AND NOT pg_catalog.row_security_active(name)",
            side.holder());
  }

  /** A foreign key does not reach a table's heirs. */
  private static String rows(Db db, Side side) throws SQLException {
    return (TwinIndex.isPartitioned(db, side.holder()) ? "" : "ONLY ") + side.holder();
  }

  private static List<String> referred(Side to) {
    return to.columns().stream().map(column -> "p." + column).toList();
  }

  private static String text(List<String> values) {
    return "pg_catalog.concat_ws(', ', " + String.join(", ", values) + ") AS value";
  }

  private static String compare(
      List<String> left, List<String> operators, List<String> right, ForeignKey.End collated) {
    return IntStream.range(0, left.size())
        .mapToObj(
            i ->
                left.get(i)
                    + " "
                    + operators.get(i)
                    + " "
                    + right.get(i)
                    + collated.collations().get(i))
        .collect(Collectors.joining(" AND "));
  }
}
