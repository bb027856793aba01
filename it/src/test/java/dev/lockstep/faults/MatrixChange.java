package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import java.util.List;
import java.util.stream.Stream;

/** The changes of the fault matrix. In their SQL, NAME stands for a name that is new each time. */
enum MatrixChange {
  CREATE_DATABASE(
      List.of(),
      "CREATE DATABASE NAME;\nCOMMENT ON DATABASE NAME IS 'made';\n\\connect NAME\nCREATE TABLE t (a int);\nINSERT INTO t VALUES (1);",
      "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = 'NAME'",
      List.of(),
      List.of("made")),
  DROP_DATABASE(
      List.of("CREATE DATABASE NAME"),
      "DROP DATABASE NAME;",
      "SELECT datconnlimit FROM pg_database WHERE datname = 'NAME'",
      List.of("-1"),
      List.of()),
  INDEX_SWAP(
      List.of(
          "CREATE TABLE NAME AS SELECT generate_series(1, 2000) a",
          "CREATE INDEX NAME_a ON NAME (a)"),
      "DROP INDEX CONCURRENTLY NAME_a;\nCREATE UNIQUE INDEX CONCURRENTLY NAME_a ON NAME (a);",
      "SELECT concat(indexrelid = 'NAME_a'::regclass, indisunique, indisvalid) FROM pg_index WHERE indrelid = 'NAME'::regclass",
      List.of("tft"),
      List.of("ttt")),
  TABLESPACE(
      List.of("SET allow_in_place_tablespaces = on", "CREATE TABLESPACE NAME_old LOCATION ''"),
      "SET allow_in_place_tablespaces = on;\nCREATE TABLESPACE NAME_new LOCATION '';\nDROP TABLESPACE NAME_old;",
      "SELECT right(spcname, 3) FROM pg_tablespace WHERE spcname IN ('NAME_old', 'NAME_new')",
      List.of("old"),
      List.of("new")),
  ALTER(
      List.of("CREATE TABLE NAME AS SELECT 1 a"),
      "ALTER TABLE NAME ADD b int DEFAULT 5;\nUPDATE NAME SET a = a + 1;\nALTER TABLE NAME rename a TO c;",
      "SELECT to_jsonb(t) FROM NAME t",
      List.of("{\"a\": 1}"),
      List.of("{\"b\": 5, \"c\": 2}")),
  ONLINE(
      List.of(
          "CREATE TABLE NAME (a serial PRIMARY KEY, parent int REFERENCES NAME)",
          "INSERT INTO NAME VALUES (1, 1)"),
      "-- lockstep: online\nALTER TABLE NAME ADD b int, ALTER a TYPE bigint;\nUPDATE NAME SET b = a + 1;",
      "SELECT concat(t, pg_typeof(a), (SELECT count(*) FROM pg_constraint WHERE conrelid = t.tableoid AND convalidated AND contype <> 'n')) FROM NAME t",
      List.of("(1,1)integer2"),
      List.of("(1,1,2)bigint2")),
  /** It is only committed, since an abort would leave its rows as they are. */
  BACKFILL(
      List.of(
          "CREATE TABLE NAME (id int PRIMARY KEY, n int)",
          "INSERT INTO NAME VALUES (1, 0), (2, 0)"),
      "-- lockstep: batch 1\nUPDATE NAME SET n = n + 1;",
      "SELECT concat(string_agg(n::text, ''), ' ', (SELECT count(*) FROM lockstep.backfills)) FROM NAME",
      List.of(),
      List.of("11 0")),
  IN_TENANTS(
      Stream.of("t_1", "t_2")
          .flatMap(
              tenant ->
                  Stream.of(
                      "CREATE TABLE " + tenant + ".NAME AS SELECT 1 a",
                      "CREATE INDEX NAME_a ON " + tenant + ".NAME (a)"))
          .toList(),
      "DROP INDEX CONCURRENTLY NAME_a;\nCREATE UNIQUE INDEX CONCURRENTLY NAME_a ON NAME (a);\nALTER TABLE NAME ADD b int DEFAULT 5;\nUPDATE NAME SET a = a + 1;",
      "SELECT concat((SELECT t FROM t_1.NAME t), (SELECT t FROM t_2.NAME t), count(*), bool_and(indisunique), bool_or(indisunique)) FROM pg_index WHERE indrelid IN ('t_1.NAME'::regclass, 't_2.NAME'::regclass)",
      List.of("(1)(1)2ff"),
      List.of("(2,5)(2,5)2tt")),
  /** It is no saga. The script is the history that the tenant is given. */
  NEW_TENANT(
      List.of("SELECT"),
      "CREATE TABLE users AS SELECT 1 a; CREATE INDEX CONCURRENTLY ON users (a); UPDATE users SET a = a + 1; SELECT gate()",
      "SELECT count(*) FROM pg_class WHERE relnamespace = to_regnamespace('t_NAME') HAVING to_regnamespace('t_NAME') IS NOT NULL",
      List.of(),
      List.of("2")),
  /** Two waves, and then an approval or a cancel. */
  WAVES,
  /** It fails in one tenant, which it may leave out, or in two. */
  LEAVING_OUT,
  /** It is only committed, since its abort is that of any rehearsal. */
  IN_BATCHES;

  static final String UNDO =
      "DROP INDEX NAME_a; ALTER TABLE NAME DROP b; UPDATE NAME SET a = a - 1";

  private final String setUp;
  private final String script;
  private final String probe;
  private final String before;
  private final String after;

  /** In three tenants, which get it at different times. */
  MatrixChange() {
    this(
        Stream.of("t_1", "t_2", "t_3")
            .map(tenant -> "CREATE TABLE " + tenant + ".NAME AS SELECT 1 a")
            .toList(),
        "CREATE INDEX CONCURRENTLY NAME_a ON NAME (a);\nALTER TABLE NAME ADD b int DEFAULT 5;\nUPDATE NAME SET a = a + 1;",
        "SELECT concat((SELECT t FROM t_1.NAME t), (SELECT t FROM t_2.NAME t), (SELECT t FROM t_3.NAME t), count(*)) FROM pg_indexes WHERE tablename = 'NAME'",
        List.of("(1)(1)(1)0"),
        List.of("(2,5)(2,5)(2,5)3"));
  }

  MatrixChange(
      List<String> setUp, String script, String probe, List<String> before, List<String> after) {
    this.setUp = String.join(";", setUp);
    this.script = script;
    this.probe = probe;
    this.before = before.toString();
    this.after = after.toString();
  }

  boolean needsTenants() {
    return this == IN_TENANTS || this == NEW_TENANT || isScoped();
  }

  boolean isScoped() {
    return this == WAVES || this == LEAVING_OUT || this == IN_BATCHES;
  }

  boolean mayAbort() {
    return this != BACKFILL && this != IN_BATCHES;
  }

  void setUp(Database node, String name) {
    node.byHand(setUp.replace("NAME", name).split(";", -1));
  }

  String script(String name) {
    return script.replace("NAME", name);
  }

  /** Checks the node's catalogs, and removes what would slow the later runs down. */
  void check(Database node, String name, boolean applied) {
    assertThat(node.query(probe.replace("NAME", name))).hasToString(applied ? after : before);
    if (this == CREATE_DATABASE && applied) {
      assertThat(node.sibling(name).query("TABLE t")).containsExactly("1");
    }
    if (this == NEW_TENANT && applied) {
      assertThat(node.query("TABLE t_" + name + ".users")).containsExactly("2");
    }
    node.execute("DROP DATABASE IF EXISTS " + name + " (FORCE)");
    node.execute("DROP TABLE IF EXISTS NAME, NAME_big".replace("NAME", name));
  }
}
