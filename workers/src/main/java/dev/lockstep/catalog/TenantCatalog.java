package dev.lockstep.catalog;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Ignored;
import dev.lockstep.schemas.Item;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads tenants' schemas as items that can be compared with another tenant's. */
public record TenantCatalog(Db db, Ignored ignored, List<String> roles) {
  /** What stands for a tenant's own name. */
  private static final String ANY = "<tenant>";

  /** Of tables and views in one query, which may keep a lock on each. */
  private static final int BATCH = 2000;

  private static final Pattern BY_VALUES = Pattern.compile("FOR VALUES (FROM|IN) ");
  private static final Set<String> OF_THE_DATABASE = Set.of("extension", "event trigger");
  private static final Set<String> NAMING_ROLES = Set.of("owner", "grants", "roles");

  /** The tenants that another tool has made keep its history, and later ones have none. */
  private static final Ignored OLD_HISTORY =
      new Ignored(
          List.of(
              "flyway_schema_history",
              "schema_migrations",
              "_prisma_migrations",
              "databasechangelog",
              "databasechangeloglock",
              "goose_db_version",
              "_sqlx_migrations",
              "__diesel_schema_migrations",
              "__drizzle_migrations",
              "pgmigrations",
              "gorp_migrations",
              "atlas_schema_revisions"));

  /**
   * Takes the schemas' OIDs by their names, and gives each one's items in turn. They lack the
   * partitions that follow from a tenant's rows.
   */
  public void read(Map<String, Long> schemas, BiConsumer<String, List<Item>> reader)
      throws SQLException {
    readWhole(schemas, (name, items) -> reader.accept(name, withoutPartitions(items)));
  }

  /** One tenant with all its partitions. */
  public List<Item> readWhole(String name, long schema) throws SQLException {
    List<Item> whole = new ArrayList<>();
    readWhole(Map.of(name, schema), (same, items) -> whole.addAll(items));
    return whole;
  }

  /**
   * Applications make those for a range or a list of values as the rows need them. A hash's and the
   * default one come with their table.
   */
  private static List<Item> withoutPartitions(List<Item> items) {
    Set<String> gone = new HashSet<>();
    for (int before = -1; before < gone.size(); ) {
      before = gone.size();
      items.stream()
          .filter(
              item ->
                  item.getFacets().containsKey("bounds")
                      && (BY_VALUES.matcher(item.getFacets().get("bounds")).lookingAt()
                          || gone.contains(item.getFacets().get("inherits"))))
          .forEach(item -> gone.add(item.getName()));
    }
    return gone.isEmpty()
        ? items
        : items.stream()
            .filter(
                item ->
                    !gone.contains(item.getParent())
                        && !(item.getFacets().containsKey("bounds")
                            && gone.contains(item.getName())))
            .toList();
  }

  private void readWhole(Map<String, Long> schemas, BiConsumer<String, List<Item>> reader)
      throws SQLException {
    Map<Long, Integer> sizes = new HashMap<>();
    if (schemas.size() > 4) {
      db.list(
              "SELECT relnamespace, pg_catalog.count(*) FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') GROUP BY 1",
              row -> Map.entry(row.getLong(1), row.getInt(2)))
          .forEach(size -> sizes.put(size.getKey(), size.getValue()));
    }
    Map<String, Long> batch = new LinkedHashMap<>();
    int size = 0;
    for (Map.Entry<String, Long> schema : schemas.entrySet()) {
      batch.put(schema.getKey(), schema.getValue());
      size += sizes.getOrDefault(schema.getValue(), 1);
      if (size >= BATCH) {
        readBatch(batch, reader);
        batch.clear();
        size = 0;
      }
    }
    if (!batch.isEmpty()) {
      readBatch(batch, reader);
    }
  }

  private void readBatch(Map<String, Long> schemas, BiConsumer<String, List<Item>> reader)
      throws SQLException {
    Map<String, List<Item>> found =
        Catalog.readOnly(
                schemas.values().stream().mapToLong(oid -> oid).toArray(), db, ignored, roles)
            .stream()
            .filter(
                item ->
                    !OF_THE_DATABASE.contains(item.getKind())
                        && (item.getKind().equals("schema") || !item.getParent().isEmpty()))
            .collect(
                Collectors.groupingBy(item -> QualifiedNames.schemaOf(item.getName()).orElse("")));
    schemas
        .keySet()
        .forEach(
            name -> reader.accept(name, withoutName(name, found.getOrDefault(name, List.of()))));
  }

  /** A tenant's name may stand before an object's, in a string, and in a role's name. */
  private List<Item> withoutName(String tenant, List<Item> items) {
    String spellings =
        Stream.of(Db.name(tenant), Db.name(tenant).replace("'", "''"), tenant)
            .map(Pattern::quote)
            .collect(Collectors.joining("|"));
    Pattern inText =
        Pattern.compile(
            "(?<![\\w$.\"])(?:"
                + spellings
                + ")(?=\\.)|(?<=')(?:"
                + spellings
                + "|"
                + Pattern.quote(tenant.replace("'", "''"))
                + ")(?=')");
    Pattern inRole =
        Pattern.compile("(?<![\\p{L}\\d<])" + Pattern.quote(tenant) + "(?![\\p{L}\\d>])");
    List<Item> alike = new ArrayList<>();
    for (Item item : items) {
      Map<String, String> facets = new TreeMap<>(item.getFacets());
      facets.replaceAll(
          (facet, text) ->
              !NAMING_ROLES.contains(facet)
                  ? inText.matcher(text).replaceAll(ANY)
                  : Stream.of(inRole.matcher(text).replaceAll(ANY).split("; ", -1))
                      .sorted()
                      .collect(Collectors.joining("; ")));
      boolean parentIsOwn =
          QualifiedNames.schemaOf(item.getParent()).filter(tenant::equals).isPresent();
      alike.add(
          new Item(
              item.getKind(),
              ANY + inText.matcher(QualifiedNames.afterSchema(item.getName())).replaceAll(ANY),
              parentIsOwn ? ANY + QualifiedNames.afterSchema(item.getParent()) : item.getParent(),
              facets));
    }
    // A pattern would not have found its way past a dot in the tenant's name.
    alike.removeIf(
        item ->
            Stream.of(ignored, OLD_HISTORY)
                .anyMatch(
                    patterns -> patterns.covers(item.getKind(), item.getName(), item.getParent())));
    alike.sort(Comparator.comparing(Item::getName).thenComparing(Item::getKind));
    return alike;
  }
}
