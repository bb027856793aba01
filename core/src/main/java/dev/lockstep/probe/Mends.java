package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Ignored;
import dev.lockstep.schemas.Item;
import dev.lockstep.sql.Name;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The SQL that would give the odd node the majority's object. There is some only where it is
 * certain to end the difference, and where it destroys no rows: so never for a table, an extra
 * column or a column's type.
 */
final class Mends {
  /** The schema of one side of a difference. */
  interface Side {
    Optional<Item> find(String kind, String name);
  }

  private static final String DEFINITION = "definition";

  private final Side usualSide;
  private final Side oddSide;
  private final Item item;

  /** Empty for a side that lacks the object. */
  private final Map<String, String> usual;

  private final Map<String, String> odd;
  private final boolean missing;
  private final boolean extra;

  /** The facets in which the two differ, and which no statement has seen to yet. */
  private final Set<String> open = new TreeSet<>();

  private final List<String> statements = new ArrayList<>();

  private Mends(Side usualSide, Side oddSide, String kind, String name) {
    this.usualSide = usualSide;
    this.oddSide = oddSide;
    Optional<Item> wanted = usualSide.find(kind, name);
    Optional<Item> found = oddSide.find(kind, name);
    item = wanted.or(() -> found).orElseThrow();
    missing = found.isEmpty();
    extra = wanted.isEmpty();
    usual = wanted.map(Item::getFacets).orElse(Map.of());
    odd = found.map(Item::getFacets).orElse(Map.of());
    Stream.concat(usual.keySet().stream(), odd.keySet().stream())
        .filter(facet -> !extra && !Objects.equals(usual.get(facet), odd.get(facet)))
        .forEach(open::add);
    if (!missing && !extra && !found.get().getParent().equals(item.getParent())) {
      open.add("parent");
    }
  }

  static Optional<String> of(Side usual, Side odd, String kind, String name) {
    Mends mends = new Mends(usual, odd, kind, name);
    mends.write();
    String sql =
        mends.statements.stream()
            .map(statement -> statement.strip().replaceFirst(";$", "") + ";")
            .collect(Collectors.joining("\n"));
    return mends.open.isEmpty() && !sql.isEmpty() && !sql.contains("***")
        ? Optional.of(sql)
        : Optional.empty();
  }

  private void write() {
    boolean written =
        switch (item.getKind()) {
          case "column" -> column();
          case "constraint" -> constraint();
          case "index" -> index();
          case "trigger" -> trigger();
          case "function", "procedure" -> routine();
          case "view" -> view();
          case "extension" -> extension();
          default -> !missing && !extra;
        };
    if (!written) {
      statements.clear();
    } else if (!extra) {
      ownerAndComment();
    }
  }

  private boolean column() {
    if (extra || !isPlainTable()) {
      return false;
    }
    String alter = "ALTER TABLE " + table() + " ALTER COLUMN " + part();
    if (missing) {
      return addColumn();
    }
    if (open.remove("default")) {
      statements.add(
          alter
              + (usual.containsKey("default")
                  ? " SET DEFAULT " + usual.get("default")
                  : " DROP DEFAULT"));
    }
    if (open.remove("not null")) {
      statements.add(alter + (usual.containsKey("not null") ? " SET" : " DROP") + " NOT NULL");
    }
    return true;
  }

  /** It would stand last, and the rows that exist would need a value. */
  private boolean addColumn() {
    String wanted = orderIn(usualSide);
    if ((!wanted.isEmpty() && !wanted.equals(orderIn(oddSide) + ", " + bare()))
        || usual.getOrDefault("default", "").contains("nextval(")
        || (usual.containsKey("not null") && !usual.containsKey("default"))) {
      return false;
    }
    statements.add(
        "ALTER TABLE "
            + table()
            + " ADD COLUMN "
            + part()
            + take("type", " ")
            + take("collation", " COLLATE ")
            + take("default", " DEFAULT ")
            + (open.remove("not null") ? " NOT NULL" : ""));
    return true;
  }

  private boolean constraint() {
    if (!isPlainTable()) {
      return false;
    }
    replace(
        "ALTER TABLE " + table() + " DROP CONSTRAINT " + part(),
        "ALTER TABLE " + table() + " ADD CONSTRAINT " + part() + " " + usual.get(DEFINITION));
    return true;
  }

  /** One that belongs to a constraint comes and goes with it. */
  private boolean index() {
    String constraint =
        item.getParent() + item.getName().substring(item.getName().lastIndexOf('.'));
    if (!isPlainTable()
        || usualSide
            .find("constraint", constraint)
            .or(() -> oddSide.find("constraint", constraint))
            .isPresent()) {
      return false;
    }
    if (odd.containsKey("invalid") && open.remove("invalid")) {
      open.add(DEFINITION);
    }
    replace(
        "DROP INDEX CONCURRENTLY " + qualified(item.getName()),
        usual.getOrDefault(DEFINITION, "").replaceFirst("INDEX ", "INDEX CONCURRENTLY "));
    return true;
  }

  private boolean trigger() {
    if (!isPlainTable()) {
      return false;
    }
    replace("DROP TRIGGER " + part() + " ON " + table(), usual.getOrDefault(DEFINITION, ""));
    return true;
  }

  /** It can be replaced only if it takes and returns the same. */
  private boolean routine() {
    if (extra) {
      statements.add("DROP " + keyword() + " " + qualified(item.getName()));
    } else if (open.remove(DEFINITION)) {
      statements.add(requireNonNull(usual.get(DEFINITION)));
    }
    return missing || extra || head(usual).equals(head(odd));
  }

  private boolean view() {
    if (extra) {
      statements.add("DROP VIEW " + qualified(item.getName()));
      return true;
    }
    if (missing) {
      open.remove(Ignored.COLUMN_ORDER);
    }
    if (open.remove(DEFINITION)) {
      statements.add(
          "CREATE OR REPLACE VIEW " + qualified(item.getName()) + " AS\n" + usual.get(DEFINITION));
      return !usual.containsKey("options");
    }
    return true;
  }

  private boolean extension() {
    if (missing) {
      statements.add(
          "CREATE EXTENSION "
              + quoted(item.getName())
              + take("schema", " SCHEMA ")
              + " VERSION "
              + literal(take("version", "")));
      open.remove("comment");
    }
    return missing;
  }

  private void ownerAndComment() {
    String kind = item.getKind();
    boolean ofTable = kind.equals("constraint") || kind.equals("trigger");
    String object =
        keyword() + " " + (ofTable ? part() + " ON " + table() : qualified(item.getName()));
    String owner = usual.getOrDefault("owner", "<");
    if (missing && owner.startsWith("<")) {
      // Whoever runs it logs in as the worker does.
      open.remove("owner");
    } else if (!owner.startsWith("<") && open.remove("owner")) {
      statements.add("ALTER " + object + " OWNER TO \"" + owner.replace("\"", "\"\"") + "\"");
    }
    if (!kind.matches("policy|rule") && open.remove("comment")) {
      statements.add(
          "COMMENT ON "
              + object
              + " IS "
              + (usual.containsKey("comment") ? literal(usual.get("comment")) : "NULL"));
    }
  }

  /** What is made anew needs all its other facets again. */
  private void replace(String drop, String create) {
    if (extra || (!missing && open.contains(DEFINITION))) {
      statements.add(drop);
      open.addAll(usual.keySet());
    }
    if (open.remove(DEFINITION)) {
      statements.add(create);
    }
  }

  /** Among partitions and heirs, a statement reaches further than the difference does. */
  private boolean isPlainTable() {
    return Stream.of(usualSide, oddSide)
        .allMatch(
            side ->
                side.find("table", item.getParent())
                    .filter(
                        table ->
                            !table.getFacets().containsKey("partitioned by")
                                && !table.getFacets().containsKey("inherits"))
                    .isPresent());
  }

  private String orderIn(Side side) {
    return side.find("table", item.getParent())
        .orElseThrow()
        .getFacets()
        .getOrDefault(Ignored.COLUMN_ORDER, "");
  }

  private String take(String facet, String before) {
    return open.remove(facet) ? before + usual.get(facet) : "";
  }

  private static String head(Map<String, String> routine) {
    return routine.getOrDefault(DEFINITION, "").replaceFirst("(?s)\n LANGUAGE .*", "");
  }

  private String keyword() {
    return item.getKind().equals("partition") ? "TABLE" : item.getKind().toUpperCase(Locale.ROOT);
  }

  private String table() {
    return qualified(item.getParent());
  }

  /** Its name within its table. */
  private String bare() {
    return item.getName().substring(item.getParent().length() + 1);
  }

  private String part() {
    return quoted(bare());
  }

  /** After a dot any word may stand. */
  private static String qualified(String name) {
    int dot = name.indexOf('.');
    return dot < 0 ? quoted(name) : quoted(name.substring(0, dot)) + name.substring(dot);
  }

  private static String quoted(String name) {
    return Name.RESERVED.contains(name) ? '"' + name + '"' : name;
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
