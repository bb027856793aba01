package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.operation.Table;
import dev.lockstep.shadow.Blueprint.Member;
import dev.lockstep.shadow.Blueprint.Phase;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lays out the copy of one table: its shadow, and for each partition a log and the queries. */
final class TableCopy {
  /** Unique keys whose columns are never null, and are compared as their types are. */
  private static final String KEYS =
      """
      SELECT pg_catalog.array_agg(a.attname::text ORDER BY n), pg_catalog.array_agg(pg_catalog.format('OPERATOR(%s.%s)', p.oprnamespace::pg_catalog.regnamespace, p.oprname) ORDER BY n)
      FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = indexrelid CROSS JOIN pg_catalog.generate_series(0, indnkeyatts - 1) n
      JOIN pg_catalog.pg_attribute a ON attrelid = indrelid AND attnum = indkey[n] AND attnotnull AND attcollation = indcollation[n]
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = attrelid AND contype = 'n' AND conkey[1] = attnum AND NOT convalidated)
      JOIN pg_catalog.pg_opclass o ON o.oid = indclass[n] AND opcdefault
        AND NOT (opcintype = 'pg_catalog.anyenum'::pg_catalog.regtype AND (SELECT typtype = 'd' FROM pg_catalog.pg_type WHERE oid = atttypid))
      JOIN pg_catalog.pg_amop m ON amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3
      JOIN pg_catalog.pg_operator p ON p.oid = amopopr
      WHERE indrelid = ?::pg_catalog.regclass AND indisunique AND indisvalid AND NOT indisexclusion AND indpred IS NULL AND c.relname !~ '^lockstep_(tmp|old)_'
      GROUP BY indexrelid, indisprimary, indnkeyatts HAVING pg_catalog.count(*) = indnkeyatts ORDER BY indisprimary DESC, indnkeyatts, indexrelid
      """;

  private static final String INDEX_DROPS =
      """
      SELECT coalesce((SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
        WHERE conrelid = indrelid AND conindid = indexrelid AND contype IN ('p', 'u', 'x')), 'DROP INDEX ' || indexrelid::regclass)
      FROM pg_index WHERE indrelid = ANY (?::bigint[]::oid[]) AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid)
      """;

  private static final String SAME_PLACE = "OPERATOR(pg_catalog.=)";

  /** Columns with their operators for equality. */
  private record Key(List<String> columns, List<String> operators) {}

  /** What a row is known by, in the old table and in the shadow. */
  private record Identity(Key old, Key later) {
    static final Identity PLACE =
        new Identity(
            new Key(List.of("ctid"), List.of(SAME_PLACE)),
            new Key(List.of(RowMapping.PLACE), List.of(SAME_PLACE)));
  }

  final Rehearsal.Result result;
  private final Workshop workshop;
  private final Orders orders;
  private final RowMapping mapping;
  private final String ownName;
  private final List<Orders.Step> placeIndexes = new ArrayList<>();

  TableCopy(Workshop workshop, Orders orders, Rehearsal.Result result) {
    this.workshop = workshop;
    this.orders = orders;
    this.result = result;
    mapping = result.mapping();
    ownName = result.exchange().table.ownName();
  }

  String shadow() {
    return result.model().members().get(0).built();
  }

  /** With its indexes, for now. */
  void createShadow(Db db) throws SQLException {
    Pinned.send(db, result.model().statements(Phase.SCHEMA, Phase.TABLE, Phase.INDEX));
    String home = Exchange.home(workshop.run, result.exchange().table.oid());
    result.exchange().requireSame(result.model(), read(db, home), Phase.TABLE, Phase.INDEX);
  }

  /** While the script's new types and sequences have their own names. */
  void createQueries(Db db) throws SQLException {
    Map<Member, Identity> keys = new LinkedHashMap<>();
    for (Member member : result.model().members()) {
      orders.watched.add(result.source(member.oid()));
      orders.copied.add(result.source(member.oid()));
      if (member.hasRows()) {
        keys.put(member, chooseKey(db, source(db, member), member.built()));
      }
    }
    if (keys.containsValue(Identity.PLACE)) {
      db.send("ALTER TABLE " + shadow() + " ADD " + RowMapping.PLACE + " pg_catalog.tid");
    }
    String size =
        Texts.bytes(
            db.list(
                    "SELECT coalesce(pg_catalog.sum(pg_catalog.pg_total_relation_size(id::oid)), 0) FROM pg_catalog.unnest(?::bigint[]) id",
                    row -> row.getLong(1),
                    result.exchange().original().oids())
                .get(0));
    for (Map.Entry<Member, Identity> leaf : keys.entrySet()) {
      createQueries(
          db,
          leaf.getKey(),
          leaf.getValue(),
          "copying " + ownName + " into about " + size + " of new files");
    }
  }

  /**
   * The key of the old table and that of the shadow, if one comes through the script as it is.
   * Without one, a row is known by its place in the old table, which the shadow keeps until the
   * swap.
   */
  private Identity chooseKey(Db db, String source, String shadow) throws SQLException {
    Map<String, String> origins = new HashMap<>();
    mapping
        .fields()
        .forEach(field -> mapping.origin(field).ifPresent(old -> origins.put(field.name(), old)));
    List<Key> later = keys(db, shadow);
    for (Key old : keys(db, source)) {
      for (Key key : later) {
        if (key.columns().stream().map(origins::get).toList().equals(old.columns())) {
          return new Identity(old, key);
        }
      }
    }
    return Identity.PLACE;
  }

  private void createQueries(Db db, Member leaf, Identity identity, String label)
      throws SQLException {
    boolean byPlace = identity.equals(Identity.PLACE);
    Key old = identity.old();
    Key key = identity.later();
    long oid = result.source(leaf.oid());
    String source = source(db, leaf);
    String shadow = leaf.built();
    Capture capture =
        new Capture(workshop, "log_" + oid, old.columns().stream().map(Db::name).toList());
    String log = capture.log();
    String all = workshop.name("rows_" + oid);
    capture.create(db, source);
    db.send(workshop.view(all, mapping.query(source + " t", false)));
    db.send(workshop.view(all + "_again", mapping.query(source + " t", true)));
    db.send(
        workshop.view(
            all + "_logged",
            mapping.query(
                source
                    + " t WHERE EXISTS (SELECT FROM "
                    + log
                    + " l WHERE "
                    + matches(old, "t")
                    + ")",
                false)));
    db.sendAll(workshop.seal(shadow, true));
    orders.logs.add(log);
    orders.triggers.addAll(capture.triggers(source, Capture.Rows.ALL));

    List<String> place = byPlace ? List.of(RowMapping.PLACE) : List.of();
    String columns =
        String.join(
            ", ",
            Stream.concat(mapping.stored().stream().map(Field::quoted), place.stream()).toList());
    String insert =
        "INSERT INTO " + shadow + " (" + columns + ") SELECT " + columns + " FROM " + all;
    List<String> replay =
        List.of(
            "DELETE FROM ONLY " + shadow + " s USING " + log + " l WHERE " + matches(key, "s"),
            insert + "_logged",
            "DELETE FROM " + log);
    orders.replays.add(
        "IF EXISTS (SELECT FROM " + log + ") THEN " + String.join("; ", replay) + "; END IF;");
    orders.steps.add(
        new Orders.Step(Orders.Kind.COPY, result.position(), label, List.of(insert), oid));
    // The batches have seen different moments, and a unique index needs the rows of one.
    step(
        Orders.Kind.BUILD,
        "replaying the writes to " + ownName,
        Stream.concat(Stream.of("SET LOCAL enable_nestloop = off"), replay.stream()).toList());
    if (byPlace) {
      placeIndexes.add(
          new Orders.Step(
              Orders.Kind.BUILD,
              result.position(),
              "",
              List.of(
                  "CREATE INDEX "
                      + workshop.run.temporary(oid + "/places")
                      + " ON "
                      + shadow
                      + " ("
                      + RowMapping.PLACE
                      + ")")));
    }
    String sums =
        "SELECT pg_catalog.count(*) AS rows, pg_catalog.sum(pg_catalog.hash_record_extended(ROW(%s), 0)) AS hash FROM "
            .formatted(
                String.join(
                    ", ",
                    Stream.of(
                            Stream.of("0"),
                            mapping.provable().stream().map(Field::hashable),
                            place.stream())
                        .flatMap(part -> part)
                        .toList()));
    String doubt =
        mapping.provable().stream().allMatch(field -> field.generated() == null)
            ? ""
            : " || ' A generated column may hold values that its expression no longer gives. If so, drop it and add it again.'";
    step(
        Orders.Kind.PROOF,
        "proving the copy of " + ownName,
        List.of(
            "SELECT %s FROM (%s) old, (%s) copy WHERE (old.rows, old.hash) IS DISTINCT FROM (copy.rows, copy.hash)"
                .formatted(
                    workshop.failure(
                        "55000",
                        Db.literal(
                            "the copy of "
                                + leaf.ownName()
                                + " differs from the table, so it is not swapped in"),
                        "pg_catalog.format('The table has %s rows, and the copy has %s.', old.rows, copy.rows)"
                            + doubt),
                    sums + all + "_again",
                    sums + "ONLY " + shadow)));
  }

  /**
   * Once the script's new types have been set aside, since the definitions name them. The indexes
   * are built again after the copy.
   */
  void deferIndexes(Db db) throws SQLException {
    Blueprint shadow = read(db, null);
    shadow.groups(Phase.INDEX).forEach(group -> step(Orders.Kind.BUILD, "", group));
    Pinned.send(db, Pinned.get(db, () -> db.texts(INDEX_DROPS, shadow.oids())));
    if (result.clusteredOn() != null) {
      step(
          Orders.Kind.ALONE,
          "",
          List.of("CLUSTER " + shadow() + " USING " + Db.name(result.clusteredOn())));
    }
    orders.steps.addAll(placeIndexes);
    step(Orders.Kind.ALONE, "", List.of("ANALYZE " + shadow()));
  }

  long[] members(Db db) throws SQLException {
    return read(db, null).oids();
  }

  private Blueprint read(Db db, @Nullable String home) throws SQLException {
    long oid = Table.find(db, shadow()).orElseThrow().oid();
    return Pinned.get(db, () -> Blueprint.read(db, oid, home, "none", ""));
  }

  private void step(Orders.Kind kind, String label, List<String> statements) {
    orders.steps.add(new Orders.Step(kind, result.position(), label, statements));
  }

  private String source(Db db, Member member) throws SQLException {
    return Table.nameOf(db, result.source(member.oid()));
  }

  private static String matches(Key key, String row) {
    return IntStream.range(0, key.columns().size())
        .mapToObj(
            i ->
                row
                    + "."
                    + Db.name(key.columns().get(i))
                    + " "
                    + key.operators().get(i)
                    + " l.k"
                    + i)
        .collect(Collectors.joining(" AND "));
  }

  private static List<Key> keys(Db db, String table) throws SQLException {
    return db.list(KEYS, row -> new Key(Db.array(row, 1), Db.array(row, 2)), table);
  }
}
