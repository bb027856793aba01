package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A seeded schema with a table as teams have them, and a script that changes it. */
final class RandomTables {
  private static final List<String> NAMES =
      List.of(
          "t",
          "Order Lines",
          "select",
          "a\"b",
          "größe",
          "x.y",
          "old",
          "%s",
          "it's",
          "t?",
          "$1",
          "back\\slash",
          "{x}",
          "l",
          "k0",
          "USING btree (");

  /** A key's type, and its value for the row g. */
  private static final List<List<String>> KEYS =
      List.of(
          List.of("int", "g"),
          List.of("ext.citext", "CASE g % 2 WHEN 0 THEN 'Z' ELSE 'u' END || g"),
          List.of("ext.ltree", "('p.' || g)::ext.ltree"),
          List.of("float8", "1 + g * 2.0::float8 ^ -52"),
          List.of("uuid", "md5(g::text)::uuid"),
          List.of("varchar(9) COLLATE \"C\"", "g"),
          List.of("timestamptz", "timestamptz '2020-01-01 00:00+00' + g * interval '1.5 s'"));

  /** T is the table, K its key, and N, V and W its other columns. S is its schema. */
  private static final List<String> FEATURES =
      List.of(
          "CREATE VIEW {S}.plain AS SELECT {K}, {V} FROM {T} WHERE {V} IN ('v1', 'v2'); CREATE VIEW {S}.above AS TABLE {S}.plain; GRANT SELECT ON {S}.plain TO PUBLIC",
          "CREATE FUNCTION {S}.audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM to_jsonb(NEW); RETURN NULL; END';"
              + " CREATE TRIGGER {V} AFTER INSERT OR DELETE ON {T} FOR EACH ROW EXECUTE FUNCTION {S}.audit(); COMMENT ON TRIGGER {V} ON {T} IS 'it''s \\ here'",
          "ALTER TABLE {T} ENABLE ROW LEVEL SECURITY; CREATE POLICY {N} ON {T} FOR SELECT USING ({V} <> current_user)",
          "GRANT SELECT, UPDATE ({N}, {V}) ON {T} TO PUBLIC; GRANT INSERT ON {T} TO pg_monitor WITH GRANT OPTION",
          "COMMENT ON TABLE {T} IS 'table'; COMMENT ON COLUMN {T}.{N} IS 'größe'",
          "CREATE STATISTICS {S}.stats ON {N}, lower({V}) FROM {T}; ALTER TABLE {T} ALTER {N} SET STATISTICS 5, ALTER {V} SET (n_distinct = 7)",
          "ALTER TABLE {T} ALTER {V} SET STORAGE MAIN, REPLICA IDENTITY FULL",
          "ALTER TABLE {T} ADD id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT 3 CACHE 1)",
          "ALTER TABLE {T} ADD number serial, ADD gone int; ALTER TABLE {T} DROP gone",
          "CREATE PUBLICATION {P} FOR TABLE {T} WITH (publish = 'insert, delete')",
          "CREATE TABLE {S}.parent (id int PRIMARY KEY); INSERT INTO {S}.parent SELECT generate_series(0, 999); ALTER TABLE {T} ADD FOREIGN KEY ({W}) REFERENCES {S}.parent ON DELETE SET NULL",
          "CREATE INDEX ON {T} ({N} DESC NULLS LAST) INCLUDE ({V}); CREATE INDEX ON {T} (upper({V})) WHERE {N} BETWEEN 1 AND 9 AND {V} IN ('a', 'b')",
          "ALTER TABLE {T} ADD CHECK ({N} >= 0), ALTER {N} SET DEFAULT 7, ALTER {V} SET NOT NULL",
          "ALTER TABLE {T} ADD twice bigint GENERATED ALWAYS AS ({W} * 2) STORED",
          "ALTER DEFAULT PRIVILEGES IN SCHEMA {S} GRANT ALL ON TABLES TO PUBLIC; ALTER DEFAULT PRIVILEGES IN SCHEMA {S} GRANT USAGE ON SEQUENCES TO PUBLIC");

  private static final String CHILD =
      "CREATE TABLE {S}.child AS SELECT {K} FROM {T}; ALTER TABLE {S}.child ADD CONSTRAINT {K} FOREIGN KEY ({K}) REFERENCES {T} ON UPDATE CASCADE DEFERRABLE";

  /** R is the table as the script names it. They may run in this order, in any selection. */
  private static final List<String> CHANGES =
      List.of(
          "ALTER TABLE {R} ADD counted bigserial",
          "ALTER TABLE {R} ALTER {N} TYPE bigint",
          "ALTER TABLE {R} ADD filled text DEFAULT 'x'; UPDATE {R} AS r SET filled = r.{V} || {N} WHERE {N} % 3 = 0",
          "ALTER TABLE {R} ALTER {N} TYPE numeric(12, 1) USING {N} * 1.25",
          "UPDATE {R} SET {W} = {W} + 1",
          "ALTER TABLE {R} ADD length int GENERATED ALWAYS AS (length({V})) STORED",
          "COMMENT ON COLUMN {R}.{W} IS 'between'; GRANT REFERENCES ON {R} TO PUBLIC",
          "ALTER TABLE {R} ADD flag boolean NOT NULL DEFAULT true CHECK (flag)",
          "CREATE INDEX ON {R} ({W}, {N})",
          "ALTER TABLE {R} ALTER {W} SET NOT NULL, ADD CHECK ({W} >= 0)",
          "ALTER TABLE {R} RENAME {V} TO renamed; CREATE INDEX ON {R} (renamed)");

  final String schema;
  final String setup;
  final String script;

  /** What an application writes meanwhile. */
  final String writes;

  RandomTables(long seed) {
    Random random = new Random(seed * 0x9E3779B97F4A7C15L);
    List<String> names = new ArrayList<>(NAMES);
    Collections.shuffle(names, random);
    schema = "g" + seed + (random.nextBoolean() ? "" : " Odd");
    List<String> key = KEYS.get(random.nextInt(KEYS.size()));
    boolean keyed = random.nextInt(5) > 0;
    // Before PostgreSQL 17, ltree has no hash.
    boolean partitioned = random.nextInt(4) == 0 && !key.get(0).contains("ltree");
    List<String> given = new ArrayList<>();
    given.add(
        "CREATE SCHEMA {S}; CREATE TABLE {T} ({N} int, {K} "
            + key.get(0)
            + (keyed ? " PRIMARY KEY" : "")
            + ", {V} varchar(20), {W} int)"
            + (partitioned ? " PARTITION BY HASH ({K})" : " WITH (fillfactor = 80)"));
    for (int part = 0; partitioned && part < 2; part++) {
      given.add(
          "CREATE TABLE {S}.part"
              + part
              + " PARTITION OF {T} FOR VALUES WITH (MODULUS 2, REMAINDER "
              + part
              + ")");
    }
    String insert =
        "INSERT INTO {T} ({N}, {K}, {V}, {W}) SELECT g, "
            + key.get(1)
            + ", 'v' || g, g FROM generate_series";
    given.add(insert + "(1, 60) g");
    FEATURES.stream()
        .filter(feature -> random.nextBoolean())
        // Before PostgreSQL 18 the first is an obstacle, and the second cannot be added.
        .filter(
            feature ->
                !partitioned
                    || !(feature.contains("FOREIGN KEY") || feature.contains("IDENTITY (")))
        // A table without a replica identity cannot publish its deletes.
        .filter(feature -> keyed || !feature.contains("PUBLICATION"))
        .forEach(given::add);
    // From PostgreSQL 18 on, a published identity must not have a generated column.
    if (Stream.of("PUBLICATION", "STORED")
        .allMatch(word -> given.stream().anyMatch(feature -> feature.contains(word)))) {
      given.removeIf(feature -> feature.contains("IDENTITY FULL"));
    }
    given.addAll(keyed && random.nextBoolean() ? List.of(CHILD) : List.of());
    boolean onPath = random.nextBoolean();
    List<String> changes =
        new ArrayList<>(
            List.of(
                onPath
                    ? "SET search_path = {S}"
                    : "SET search_path = ''; SET extra_float_digits = 0"));
    int sure = random.nextInt(6);
    for (int i = 0; i < CHANGES.size(); i++) {
      changes.addAll(i == sure || random.nextInt(3) == 0 ? List.of(CHANGES.get(i)) : List.of());
    }
    // The values of a new serial column follow the order in which the rows were copied.
    boolean counts = changes.stream().anyMatch(change -> change.contains("serial"));
    Map<String, String> words =
        Map.of(
            "S", Db.name(schema),
            "T", Db.name(schema) + "." + Db.name(names.get(0)),
            "R", (onPath ? "" : Db.name(schema) + ".") + Db.name(names.get(0)),
            "K", Db.name(names.get(1)),
            "N", Db.name(names.get(2)),
            "V", Db.name(names.get(3)),
            "W", Db.name(names.get(4)),
            "P", "published_" + seed);
    setup = spelled(given, words);
    script = spelled(changes, words);
    writes =
        spelled(
            counts
                ? List.of("SELECT")
                : List.of(
                    insert + "(61, 70) g",
                    "UPDATE {T} SET {V} = 'w' WHERE {N} % 7 = 0",
                    "DELETE FROM {T} WHERE {N} = 65",
                    "UPDATE {T} SET {K} = (SELECT "
                        + key.get(1)
                        + " FROM (VALUES (99)) v (g)) WHERE {N} = 3"),
            words);
  }

  private static String spelled(List<String> statements, Map<String, String> words) {
    return Pattern.compile("\\{([A-Z])}")
        .matcher(String.join(";\n", statements) + ";\n")
        .replaceAll(word -> Matcher.quoteReplacement(words.get(word.group(1))));
  }
}
