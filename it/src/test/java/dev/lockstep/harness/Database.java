package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Postgres;
import dev.lockstep.embedded.Programs;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A database, as the superuser sees it directly. */
public record Database(Postgres server, String name) {
  public static Database create(Postgres server) {
    Database database = new Database(server, Cluster.name("node"));
    database
        .sibling("postgres")
        .execute("CREATE DATABASE " + database.name + " OWNER " + Cluster.ROLE);
    return database;
  }

  /** An empty database on a server that Lockstep never touches. */
  public static Database oracle() {
    return create(Cluster.server(3));
  }

  public Database sibling(String other) {
    return new Database(server, other);
  }

  public String url() {
    return urlAs(Cluster.ROLE);
  }

  public String jdbcUrl() {
    return "jdbc:postgresql://" + url().replaceFirst(".*@", "");
  }

  public String urlAs(String role) {
    return server.url(name).replace("postgres@", role + "@");
  }

  /** Changes a setting of the whole server, and waits until new connections have it. */
  public void configure(String setting, String value) {
    execute("ALTER SYSTEM SET " + setting + " = '" + value + "'");
    query("SELECT pg_reload_conf()");
    Wait.until(setting + " holds", () -> query("SHOW " + setting).equals(List.of(value)));
  }

  public Connection connect() {
    return Unchecked.get(() -> server.connect(name));
  }

  /** Runs as the superuser. */
  public void execute(String sql) {
    Unchecked.run(
        () -> {
          try (Connection connection = connect()) {
            execute(connection, sql);
          }
        });
  }

  /**
   * Runs statements one by one as the workers' role, as if someone had changed this database by
   * hand.
   */
  public void byHand(String... statements) {
    Unchecked.run(
        () -> {
          try (Connection connection = connect()) {
            execute(connection, "SET ROLE " + Cluster.ROLE);
            for (String sql : statements) {
              execute(connection, sql);
            }
          }
        });
  }

  /** A transaction that has run this statement, and stays open until it is closed. */
  public Connection hold(String sql) {
    Connection connection = connect();
    Unchecked.run(() -> execute(connection, "SET application_name = 'holder'; BEGIN; " + sql));
    return connection;
  }

  /**
   * Holds up the last phase of every concurrent build here until it is closed, and locks nothing.
   */
  public Connection holdSnapshot() {
    return hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  }

  public static void execute(Connection connection, String sql) throws SQLException {
    try (var statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** The first column of each row. */
  public List<String> query(String sql) {
    return Unchecked.get(
        () -> {
          try (Connection connection = connect();
              var statement = connection.createStatement();
              ResultSet row = statement.executeQuery(sql)) {
            List<String> rows = new ArrayList<>();
            while (row.next()) {
              rows.add(row.getString(1));
            }
            return rows;
          }
        });
  }

  public boolean has(String relation) {
    return query("SELECT to_regclass('" + relation + "')").get(0) != null;
  }

  public boolean exists() {
    return !sibling("postgres")
        .query("SELECT 1 FROM pg_database WHERE datname = '" + name + "'")
        .isEmpty();
  }

  public int major() {
    return Integer.parseInt(query("SHOW server_version_num").get(0)) / 10_000;
  }

  public List<String> columns(String table) {
    return query(
        "SELECT attname FROM pg_attribute WHERE attrelid = '"
            + table
            + "'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum");
  }

  public List<String> indexes() {
    return query("SELECT indexname FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1");
  }

  /** The ids of the sagas in the ledger, by version. */
  public List<String> ledger() {
    return query("SELECT saga FROM lockstep.applied ORDER BY version");
  }

  /** Whether a worker holds a vote here, in either way. */
  public boolean holdsVote() {
    return !query(
            """
        SELECT 1 FROM pg_prepared_xacts WHERE database = current_database()
        UNION ALL SELECT 1 FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'lockstep' AND state = 'idle in transaction' AND state_change < now() - interval '100ms'
        """)
        .isEmpty();
  }

  public boolean isRunning(String text) {
    return !query(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep' AND state = 'active' AND query LIKE '%"
                + text
                + "%'")
        .isEmpty();
  }

  /**
   * Generated names and invalid indexes here, open votes, and the server's objects whose name has
   * this mark.
   */
  public List<String> leaks(String mark) {
    return query(
        """
        SELECT relname::text FROM pg_class WHERE relname ~ '^lockstep_'
        UNION ALL SELECT attname FROM pg_attribute WHERE attname ~ '^lockstep_'
        UNION ALL SELECT conname FROM pg_constraint WHERE conname ~ '^lockstep_' OR (contype = 'f' AND obj_description(oid, 'pg_constraint') ~ '^lockstep_')
        UNION ALL SELECT nspname FROM pg_namespace WHERE nspname ~ '^lockstep_'
        UNION ALL SELECT tgname FROM pg_trigger WHERE tgname ~ 'lockstep_'
        UNION ALL SELECT proname FROM pg_proc WHERE proname > 'lockstep_' AND proname < 'lockstep_~'
        UNION ALL SELECT 'invalid ' || indexrelid::regclass FROM pg_index WHERE NOT indisvalid
        UNION ALL SELECT gid FROM pg_prepared_xacts WHERE database = current_database()
        UNION ALL SELECT 'open transaction' FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep' AND state LIKE 'idle in%'
        UNION ALL SELECT datname FROM pg_database WHERE datname ~ 'MARK'
        UNION ALL SELECT spcname FROM pg_tablespace WHERE spcname ~ 'MARK'
        """
            .replace("MARK", mark));
  }

  public void psql(Path script, String... flags) {
    run(
        Stream.concat(
                Stream.of(
                    Needs.program("psql"),
                    "-XqAt",
                    "-v",
                    "ON_ERROR_STOP=1",
                    "-d",
                    conninfo(Cluster.ROLE),
                    "-f",
                    script.toAbsolutePath().toString()),
                Stream.of(flags))
            .toList());
  }

  /** Schema, data and the database's own properties, without the ledger and the name. */
  public String dump() {
    return comparable(
            run(
                List.of(
                    Needs.program("pg_dump"),
                    "--create",
                    "--exclude-schema=lockstep",
                    "-d",
                    conninfo("postgres"))))
        .replace(name, "NAME");
  }

  /**
   * Without what differs between equal databases. A pg_dump that is older than its server prints
   * the internal option pg_attver.
   */
  private static String comparable(String dump) {
    return dump.replaceAll("(?m)^\\\\(un)?restrict .*$", "")
        .replaceAll("(?m)^.* SET \\(pg_attver=\\d+\\);\\n", "")
        .replaceAll("pg_attver=\\d+, |, pg_attver=\\d+", "");
  }

  /** All definitions but the ledger's, exactly as pg_dump prints them. */
  public String definitions() {
    return comparable(
        run(
            List.of(
                Needs.program("pg_dump"),
                "--schema-only",
                "--exclude-schema=lockstep",
                "-d",
                conninfo("postgres"))));
  }

  /**
   * The definitions and rows in some schemas, line by line, without the order of columns or rows.
   */
  public List<String> contents(String schemas) {
    List<String> lines = new ArrayList<>();
    String dump =
        run(
            List.of(
                Needs.program("pg_dump"),
                "--schema-only",
                "--schema=" + schemas + "*",
                "-d",
                conninfo("postgres")));
    for (String object : comparable(dump).split("(?m)^-- Name: ", -1)) {
      String heading = object.lines().findFirst().orElse("");
      object.lines().map(line -> heading + ": " + line.replaceFirst(",$", "")).forEach(lines::add);
    }
    String mine = " AND relnamespace::regnamespace::text ~ '^\"?" + schemas + "'";
    lines.addAll(
        query(
            "SELECT oid::regclass || ' ' || query_to_xml('SELECT string_agg(to_jsonb(t)::text, chr(10) ORDER BY to_jsonb(t)::text) FROM ' || oid::regclass || ' t', true, true, 'rows') FROM pg_class WHERE relkind = 'r'"
                + mine));
    lines.addAll(
        query(
            "SELECT oid::regclass || ' ' || coalesce(pg_sequence_last_value(oid), 0) FROM pg_class WHERE relkind = 'S'"
                + mine));
    lines.addAll(
        query(
            "SELECT oid::regclass || '.' || attname FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE relkind = 'i'"
                + mine));
    return lines.stream().sorted().toList();
  }

  /** Restores this database's dump, with its ledger or without, into another. */
  public void dumpInto(Database other, boolean withLedger) {
    Path file = Cluster.folder();
    run(
        List.of(
            Needs.program("pg_dump"),
            "--exclude-schema=" + (withLedger ? "none" : "lockstep"),
            "-f",
            file.toString(),
            "-d",
            conninfo(Cluster.ROLE)));
    other.psql(file);
  }

  public Path dumpSchema(String schema) {
    Path file = Cluster.folder();
    run(
        List.of(
            Needs.program("pg_dump"),
            "--schema=" + schema,
            "-f",
            file.toString(),
            "-d",
            conninfo(Cluster.ROLE)));
    return file;
  }

  /** Copies the whole server into a new folder. With {@code -R} the copy starts as its standby. */
  public Path baseBackup(String... flags) {
    Path folder = Cluster.folder();
    run(
        List.of(
            Cli.join(
                new String[] {
                  Needs.program("pg_basebackup"),
                  "--no-sync",
                  "-c",
                  "fast",
                  "-D",
                  folder.toString(),
                  "-d",
                  conninfo("postgres")
                },
                flags)));
    return folder;
  }

  private String conninfo(String role) {
    return server.url(name.replace(" ", "%20")).replace("postgres@", role + "@")
        + "?client_encoding=UTF8";
  }

  private static String run(List<String> command) {
    Programs.Result result = Unchecked.get(() -> Programs.run(command));
    assertThat(result.succeeded()).as(() -> result.output()).isTrue();
    return result.output();
  }
}
