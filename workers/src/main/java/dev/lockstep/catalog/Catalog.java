package dev.lockstep.catalog;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Digests;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Secrets;
import dev.lockstep.schemas.Item;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Reads a node's schema as items that can be compared with another node's. */
public final class Catalog {
  /**
   * The text of definitions depends on these. A vote's locks make the reading fail rather than
   * wait.
   */
  public static final String PINNED =
      """
      SET search_path = ''; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres;
      SET extra_float_digits = 3; SET bytea_output = hex; SET quote_all_identifiers = off; SET standard_conforming_strings = on;
      SET jit = off; SET lock_timeout = '1s'; SET statement_timeout = '2min'
      """;

  private static final String CONTENTS =
      CatalogQueries.expand(
              """
      SELECT 'table ' || c.oid::regclass FROM {relations} c WHERE c.relkind IN ('r', 'p', 'f')
      UNION ALL SELECT 'view ' || c.oid::regclass FROM {relations} c WHERE c.relkind IN ('v', 'm')
      UNION ALL SELECT 'function ' || p.oid::regproc FROM pg_proc p WHERE p.pronamespace IN {namespaces} AND {own pg_proc p.oid} AND {final p.proname}
      UNION ALL SELECT 'type ' || t.oid::regtype FROM pg_type t WHERE t.typtype IN ('e', 'd') AND t.typnamespace IN {namespaces} AND {own pg_type t.oid}
      LIMIT\s""")
          + Limits.CONTENTS;

  public static final String TABLES =
      CatalogQueries.expand(
          "SELECT c.oid, c.reltype FROM {relations} c WHERE c.relkind IN ('r', 'p')");

  private static final Pattern QUOTED_WORD = Pattern.compile("(?<![^.,( ])\"([a-z_]+)\"(?!\")");

  private Catalog() {}

  /** Some of the users' objects, each as a kind and a name. The search path must be empty. */
  public static List<String> contents(Db db) throws SQLException {
    return db.texts(CONTENTS);
  }

  /** 0 if it has none. The search path must be empty. */
  public static long newestTable(Db db) throws SQLException {
    return db.list(
            "SELECT coalesce(max(oid), 0) FROM ("
                + TABLES
                + ") tables WHERE pg_catalog.pg_partition_root(oid) IS NULL OR pg_catalog.pg_partition_root(oid) = oid",
            row -> row.getLong(1))
        .get(0);
  }

  /** All but the schemas of these OIDs. */
  public static List<Item> readWithout(long[] schemas, Db db, Ignored ignored, List<String> roles)
      throws SQLException {
    return read(
        schemas.length == 0 ? "" : "AND oid <> ALL (" + array(schemas) + ")", db, ignored, roles);
  }

  /** What lies in these schemas, and what belongs to no schema. */
  static List<Item> readOnly(long[] schemas, Db db, Ignored ignored, List<String> roles)
      throws SQLException {
    return read("AND oid = ANY (" + array(schemas) + ")", db, ignored, roles);
  }

  private static String array(long[] oids) {
    return LongStream.of(oids)
        .mapToObj(Long::toString)
        .collect(Collectors.joining(",", "'{", "}'::oid[]"));
  }

  /** Each query is a transaction of its own, so that its weak locks are soon given up. */
  private static List<Item> read(String scope, Db db, Ignored ignored, List<String> roles)
      throws SQLException {
    db.execute(PINNED);
    db.exists(
        "SELECT set_config('lockstep.roles', ?::text[]::text, false)",
        (Object) roles.toArray(String[]::new));
    List<Item> items = new ArrayList<>();
    for (String query : CatalogQueries.forVersion(db.majorVersion())) {
      items.addAll(db.list(query.replace(CatalogQueries.SCOPE, scope), Catalog::item));
    }
    items.removeIf(item -> ignored.covers(item.getKind(), item.getName(), item.getParent()));
    // A table's place in a publication is a part of both.
    items.removeIf(
        item ->
            item.getKind().equals("publication")
                && !item.getParent().isEmpty()
                && ignored.covers(
                    "publication", item.getName().substring(item.getParent().length() + 1), ""));
    for (Item item : items) {
      item.getFacets().replaceAll((facet, text) -> db.secrets.hideLiterals(text));
      if (ignored.covers(Ignored.COLUMN_ORDER, item.getName(), "")) {
        item.getFacets().remove(Ignored.COLUMN_ORDER);
      }
      // An ignored column would still show in its table's order of columns.

      item.getFacets()
          .computeIfPresent(
              "column order",
              (facet, order) ->
                  Stream.of(order.split(", ", -1))
                      .filter(
                          column -> !ignored.covers("column", item.getName() + "." + column, ""))
                      .collect(Collectors.joining(", ")));
    }
    items.sort(Comparator.comparing(Item::getName).thenComparing(Item::getKind));
    return items;
  }

  public static String digest(List<Item> items) {
    return digest(items, item -> item.getParent() + item.getFacets());
  }

  /**
   * Major versions print definitions differently, so across them only names and columns' types
   * count.
   */
  public static String portableDigest(List<Item> items) {
    return digest(items, item -> item.getFacets().getOrDefault("type", ""));
  }

  private static String digest(List<Item> items, Function<Item, String> content) {
    return Digests.of(
        items.stream()
            .map(item -> item.getKind() + "\0" + item.getName() + "\0" + content.apply(item))
            .collect(Collectors.joining("\0")),
        32);
  }

  private static Item item(ResultSet row) throws SQLException {
    String[] pairs = (String[]) row.getArray(4).getArray();
    Map<String, String> facets = new TreeMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      if (pairs[i + 1] != null) {
        facets.put(pairs[i], masked(restorable(pairs[i + 1])));
      }
    }
    facets.computeIfPresent("column order", (facet, order) -> bare(order));
    return new Item(row.getString(1), bare(row.getString(2)), bare(row.getString(3)), facets);
  }

  /** An IN list on varchar is cast as a whole, but after a dump and restore element by element. */
  private static String restorable(String text) {
    return text.replace("::character varying]::text[]", "::character varying]")
        .replace("::character varying::text", "::character varying");
  }

  /** Which words need quotes depends on the major version. */
  private static String bare(String names) {
    return names.contains("\"") ? QUOTED_WORD.matcher(names).replaceAll("$1") : names;
  }

  /**
   * A password in a function's body must not leave the worker. Two that differ only in it count as
   * equal.
   */
  private static String masked(String text) {
    return text.contains("://") || text.toLowerCase(Locale.ROOT).contains("password")
        ? Secrets.mask(text)
        : text;
  }

  /** The kinds and names of the items that two schemas do not have alike. */
  public static List<String> differences(List<Item> one, List<Item> other) {
    Set<Item> common = new HashSet<>(one);
    common.retainAll(new HashSet<>(other));
    return Stream.concat(one.stream(), other.stream())
        .filter(item -> !common.contains(item))
        .map(item -> item.getKind() + " " + item.getName())
        .distinct()
        .toList();
  }
}
