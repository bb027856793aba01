package dev.lockstep.shadow;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Digests;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Expression;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The query that gives a table's rows as the script will leave them. It has a layer for each
 * statement, whose columns are read from the stand-in after that statement has run there.
 */
final class RowMapping {
  /** The column that every layer passes on: where the row stands in its table. */
  static final String PLACE = "lockstep_row";

  private static final String CONDITION = "lockstep_when";

  /**
   * PostgreSQL puts a layer's expression in wherever the next one names it, which doubles the query
   * with each UPDATE until the server has no memory left. A volatile column prevents that, and
   * unlike OFFSET 0 lets a condition on the place through.
   */
  private static final String FENCE = ", pg_catalog.clock_timestamp() AS lockstep_fence";

  /** The planner copies all the layers below each fence. */
  private static final long MOST_TO_PLAN = 500_000;

  /** {@code repeats} is whether it has the same value each time that it is computed. */
  private record Item(String name, String value, boolean repeats) {}

  private record Layer(String alias, List<Item> items) {}

  private final Workshop workshop;
  private final String alias;
  private final List<Field> first;
  private final List<Layer> layers = new ArrayList<>();
  private final Set<String> helpers = new LinkedHashSet<>();
  private final Set<Long> typesRead = new HashSet<>();

  /** By a column's number, its name in the old table, if it still has those values. */
  private final Map<Integer, String> origins = new HashMap<>();

  /** The numbers of the generated columns that do not keep their values. */
  private final Set<Integer> regenerated = new HashSet<>();

  private Set<String> varying = Set.of();
  private List<Field> fields;

  RowMapping(Workshop workshop, String alias, List<Field> fields) {
    this.workshop = workshop;
    this.alias = alias;
    this.first = fields;
    this.fields = fields;
    fields.forEach(field -> origins.put(field.number(), field.name()));
  }

  /** The statements that make what the query needs. Another table's may need the same. */
  Set<String> helpers() {
    return helpers;
  }

  /** The types of the columns that the script's expressions read. */
  Set<Long> typesRead() {
    return typesRead;
  }

  List<Field> fields() {
    return fields;
  }

  /** Those that the copy is given; it computes the others itself. */
  List<Field> stored() {
    return fields.stream().filter(field -> field.generated() == null).toList();
  }

  List<Field> provable() {
    return fields.stream()
        .filter(field -> !varying.contains(field.name()) && !field.virtual())
        .filter(field -> field.generated() == null || !regenerated.contains(field.number()))
        .toList();
  }

  Optional<String> origin(Field field) {
    return Optional.ofNullable(origins.get(field.number()));
  }

  /**
   * {@code source} is a table with the alias {@code t}, and any condition. For a {@code proof}, the
   * columns that are not provable are null, so that nothing is drawn again.
   */
  String query(String source, boolean proof) {
    String query =
        first.stream()
            .map(field -> ", t." + field.quoted())
            .collect(Collectors.joining("", "SELECT t.ctid AS " + PLACE, " FROM ONLY " + source));
    for (int i = 0; i < layers.size(); i++) {
      Layer layer = layers.get(i);
      query =
          layer.items().stream()
              .map(
                  item ->
                      ", "
                          + (proof && !item.repeats() ? "NULL" : item.value())
                          + " AS "
                          + Db.name(item.name()))
              .collect(
                  Collectors.joining(
                      "",
                      "SELECT " + PLACE + (i % 2 == 1 && i < layers.size() - 1 ? FENCE : ""),
                      " FROM (" + query + ") " + Db.name(layer.alias())));
    }
    return query;
  }

  /** Whether PostgreSQL would need more than about 150 MB to plan the query. */
  boolean isTooDeep() {
    return (long) layers.size() * layers.stream().mapToInt(layer -> layer.items().size() + 4).sum()
        > MOST_TO_PLAN;
  }

  /** {@code after} are the stand-in's columns once the statement at this position has run. */
  void add(Db db, int position, Alteration statement, List<Field> after) throws SQLException {
    Map<Integer, Field> before =
        fields.stream().collect(Collectors.toMap(Field::number, field -> field));
    Action head = statement.getActions().get(0);
    for (Action action : statement.getActions()) {
      if (action.getKind() == ActionKind.FILL || action.getKind() == ActionKind.RETYPE) {
        fields.stream()
            .filter(field -> action.getWords().contains(field.name()))
            .forEach(field -> typesRead.add(field.typeOid()));
      }
    }
    if (head.getKind() == ActionKind.FILL) {
      update(db, head);
    } else {
      List<Item> items = new ArrayList<>();
      for (Field field : after) {
        Field old = before.get(field.number());
        items.add(
            old == null ? added(db, position, statement, field) : kept(db, statement, old, field));
      }
      push(alias, items);
    }
    fields = after;
    generate(db, before.keySet(), statement);
  }

  /** PostgreSQL keeps a stored value unless its column is new, or an UPDATE sets what it reads. */
  private void generate(Db db, Set<Integer> before, Alteration statement) throws SQLException {
    Action head = statement.getActions().get(0);
    List<Item> items = new ArrayList<>();
    for (Field field : fields) {
      String value = field.generated();
      if (value != null
          && (field.virtual()
              || !before.contains(field.number())
              || find(statement, ActionKind.REBUILD, field.name()).findAny().isPresent()
              || (head.getKind() == ActionKind.FILL
                  && head.getColumns().stream()
                      .anyMatch(
                          column ->
                              column.equals(field.name())
                                  || Expression.of(value).names().contains(column))))) {
        origins.remove(field.number());
        regenerated.add(field.number());
        items.add(computed(db, field, value));
      } else {
        items.add(same(field, field));
      }
    }
    push(alias, items);
  }

  private Item kept(Db db, Alteration statement, Field old, Field field) throws SQLException {
    // Of several changes of one column, PostgreSQL keeps the values of the last.
    Action retype = find(statement, ActionKind.RETYPE, old.name()).reduce((a, b) -> b).orElse(null);
    if (retype == null) {
      return same(old, field);
    }
    if (retype.getSlow() || !field.widens(old)) {
      origins.remove(field.number());
    }
    return computed(db, field, retype.getExpressions().stream().findFirst().orElse(old.quoted()));
  }

  private Item added(Db db, int position, Alteration statement, Field field) throws SQLException {
    String value =
        find(statement, ActionKind.ADD_COLUMN, field.name())
            .findFirst()
            .flatMap(action -> action.getExpressions().stream().findFirst())
            .orElse(null);
    if (value == null && field.sequence() != null) {
      String sequence = workshop.drawn(position) + field.number();
      helpers.add("CREATE SEQUENCE " + sequence + " " + field.sequence());
      return new Item(
          field.name(), assigned(field, "pg_catalog.nextval(" + Db.literal(sequence) + ")"), false);
    }
    if (field.generated() != null) {
      return new Item(field.name(), "NULL", true);
    }
    value = value != null ? value : field.typeDefault();
    if (value == null) {
      return new Item(field.name(), assigned(field, "NULL"), true);
    }
    if (Calls.of(value).isAnyVolatile(db)) {
      return new Item(field.name(), assigned(field, value), false);
    }
    // PostgreSQL computes it once for all rows.
    String stem = Builtins.areAll(Calls.of(value).names()) ? "once_" : Workshop.ONCE_OWN;
    String once = workshop.name(stem + position + "_" + field.number());
    helpers.add("CREATE VIEW " + once + "_view AS SELECT " + assigned(field, value) + " AS value");
    helpers.add("CREATE TABLE " + once + " AS TABLE " + once + "_view");
    return new Item(field.name(), "(SELECT value FROM " + once + ")", true);
  }

  private void update(Db db, Action fill) throws SQLException {
    boolean conditional = !fill.getText().isEmpty();
    boolean repeats = !conditional || repeats(db, fill.getText());
    if (conditional) {
      push(
          fill.getName(),
          Stream.concat(
                  fields.stream().map(field -> same(field, field)),
                  Stream.of(
                      new Item(
                          CONDITION, "CAST((" + fill.getText() + ") AS pg_catalog.bool)", repeats)))
              .toList());
    }
    List<Item> items = new ArrayList<>();
    for (Field field : fields) {
      int place = fill.getColumns().indexOf(field.name());
      if (place < 0 || field.generated() != null) {
        items.add(same(field, field));
        continue;
      }
      origins.remove(field.number());
      String value = fill.getExpressions().get(place);
      Item set = computed(db, field, value.equalsIgnoreCase("default") ? defaultOf(field) : value);
      items.add(
          !conditional
              ? set
              : new Item(
                  field.name(),
                  "CAST(CASE WHEN "
                      + CONDITION
                      + " THEN "
                      + set.value()
                      + " ELSE "
                      + field.quoted()
                      + " END AS "
                      + field.type()
                      + ")",
                  repeats && set.repeats() && !varying.contains(field.name())));
    }
    push(fill.getName(), items);
  }

  private static String defaultOf(Field field) throws RaisedError {
    if (field.sequence() != null) {
      throw new RaisedError(
          Cause.SCRIPT,
          "0A000",
          "an online UPDATE cannot set the column "
              + field.name()
              + " to DEFAULT, because it has a sequence",
          "Write nextval('…') instead.");
    }
    return requireNonNullElse(field.ownDefault(), requireNonNullElse(field.typeDefault(), "NULL"));
  }

  private Item same(Field old, Field field) {
    return new Item(field.name(), old.quoted(), !varying.contains(old.name()));
  }

  private Item computed(Db db, Field field, String value) throws SQLException {
    return new Item(field.name(), assigned(field, value), repeats(db, value));
  }

  private boolean repeats(Db db, String value) throws SQLException {
    return Collections.disjoint(varying, Expression.of(value).names())
        && Calls.of(value).repeat(db);
  }

  /**
   * As an assignment converts it. A cast would cut a string that is too long, also within a row,
   * where an argument of a function fails too. It would also reach into ARRAY[…].
   */
  private String assigned(Field field, String value) {
    if (field.composite()) {
      String fits = workshop.name("fits_" + Digests.of(field.type(), 12));
      helpers.add(identity(fits, field.type()));
      return fits + "(" + value + ")";
    }
    String fitted = (field.array() ? "COALESCE(" : "(") + value + ")";
    if (!field.limit().isEmpty()) {
      String fits = workshop.name("fits_" + Digests.of(field.limit(), 12));
      helpers.add("CREATE DOMAIN " + fits + "_type AS " + field.limit());
      helpers.add(identity(fits, fits + "_type"));
      fitted = fits + "(CAST(" + fitted + " AS " + field.unlimited() + "))";
    }
    return "CAST(" + fitted + " AS " + field.type() + ")" + field.collation();
  }

  private static String identity(String name, String type) {
    return "CREATE FUNCTION %s(%2$s) RETURNS %2$s IMMUTABLE PARALLEL SAFE RETURN $1"
        .formatted(name, type);
  }

  private void push(String name, List<Item> items) {
    if (!items.stream().allMatch(item -> item.value().equals(Db.name(item.name())))) {
      layers.add(new Layer(name, items));
      varying =
          items.stream()
              .filter(item -> !item.repeats())
              .map(Item::name)
              .collect(Collectors.toSet());
    }
  }

  private static Stream<Action> find(Alteration statement, ActionKind kind, String column) {
    return statement.getActions().stream()
        .filter(action -> action.getKind() == kind && action.getName().equals(column));
  }
}
