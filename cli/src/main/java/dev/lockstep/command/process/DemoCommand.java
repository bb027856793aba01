package dev.lockstep.command.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.HttpApi;
import dev.lockstep.command.replay.ReplayText;
import dev.lockstep.document.SagaReport;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.Lifetime;
import dev.lockstep.process.LocalCluster;
import dev.lockstep.recorder.Recorder;
import dev.lockstep.replay.Replay;
import dev.lockstep.replay.ReplayReport;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.terminal.Terminal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code lockstep demo}. It reads what the nodes hold from their catalogs, not from Lockstep. */
@CommandLine.Command(
    name = "demo",
    description = "Take a short tour on a throwaway cluster of three nodes.",
    footer = "%nExample:%n  lockstep demo")
public final class DemoCommand implements Callable<Integer> {
  private static final String CREATE =
      """
      CREATE DATABASE shop;
      \\connect shop
      CREATE TABLE customer (id bigint PRIMARY KEY, name text NOT NULL);
      CREATE TABLE purchase (id bigint PRIMARY KEY, customer bigint REFERENCES customer);
      """;
  private static final String SET_UP = "CREATE TABLE account (id int PRIMARY KEY, balance int);\n";
  private static final String FAIL =
      """
      CREATE INDEX CONCURRENTLY account_by_balance ON account (balance);
      ALTER TABLE account ADD COLUMN email text;
      ALTER TABLE account ADD CONSTRAINT not_overdrawn CHECK (balance >= 0);
      """;

  private static final String DATABASES =
      "SELECT string_agg(datname, ', ' ORDER BY datname) FROM pg_database WHERE NOT datistemplate";
  private static final String TABLES =
      "SELECT string_agg(tablename, ', ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'public'";
  private static final String ACCOUNT =
      """
      SELECT 'columns ' || (SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'account'::regclass AND attnum > 0 AND NOT attisdropped)
          || '; indexes ' || (SELECT string_agg(indexname, ', ' ORDER BY indexname) FROM pg_indexes WHERE tablename = 'account')
          || '; prepared transactions ' || (SELECT count(*) FROM pg_prepared_xacts)
      """;

  private static final String BALANCES =
      "SELECT 'account with balance as ' || (SELECT data_type FROM information_schema.columns WHERE table_name = 'account' AND column_name = 'balance')";

  @Spec CommandSpec spec;

  @Override
  public Integer call() throws Exception {
    Output output = new Terminal(spec, false);
    // The tour tells the story itself.
    ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger("dev.lockstep"))
        .setLevel(ch.qos.logback.classic.Level.ERROR);
    output.line("Starting Kafka, a server and three PostgreSQL instances...");
    return Lifetime.run(
        services -> {
          LocalCluster cluster =
              LocalCluster.start(services, Ports.loopback(0), DataFolder.temporary(services), 3);
          return tour(
                  cluster,
                  new HttpApi(
                          cluster.server().url(),
                          LocalCluster.FLEET,
                          System.getenv("LOCKSTEP_TOKEN"))
                      .client(),
                  output)
              ? Exit.DONE
              : Exit.FAILED;
        });
  }

  private static boolean tour(LocalCluster cluster, Client client, Output output)
      throws SQLException, InterruptedException {
    output.line("\n1. A database with its tables appears on every node, complete or not at all.");
    if (!submit(client, output, "create-shop", CREATE).equals("committed")) {
      return false;
    }
    for (Map.Entry<String, LocalPostgres> node : cluster.nodes().entrySet()) {
      output.line(
          "   Node "
              + node.getKey()
              + " holds databases "
              + query(node.getValue(), LocalCluster.DATABASE, DATABASES)
              + "; shop has tables "
              + query(node.getValue(), "shop", TABLES));
    }
    output.line("\n2. Every node gets a table.");
    if (!submit(client, output, "create-account", SET_UP).equals("committed")) {
      return false;
    }
    output.line(
        "\n3. On node c alone, an account is overdrawn. A change that fails there is compensated on all.");
    query(
        requireNonNull(cluster.nodes().get("c")),
        LocalCluster.DATABASE,
        "INSERT INTO account VALUES (1, -50) RETURNING id");
    String state = submit(client, output, "forbid-overdraft", FAIL);
    showAccount(cluster, output);
    output.line("\n4. The journal explains it: lockstep replay forbid-overdraft\n");
    Replay replay =
        new Replay(
            Recorder.of(
                cluster.server().orchestrator().log(),
                cluster.server().orchestrator().view(),
                LocalCluster.FLEET,
                "forbid-overdraft"));
    ReplayReport timeline = replay.report(Replay.END);
    output.line(ReplayText.describe(timeline).indent(3));
    boolean passed =
        state.equals("aborted")
            && timeline.matches()
            && tryOnCanary(cluster, client, output)
            && goOnline(cluster, client, output);
    output.line("\nTo try your own scripts, run ./lockstep dev");
    return passed;
  }

  private static boolean tryOnCanary(LocalCluster cluster, Client client, Output output)
      throws SQLException, InterruptedException {
    output.line("5. A change is tried on node b alone: lockstep submit --canary b --undo down.sql");
    SubmitOptions flags =
        new SubmitOptions()
            .with(SubmitOption.UNDO, "ALTER TABLE account DROP COLUMN nickname")
            .with(SubmitOption.CANARY, List.of("b"));
    String state =
        submit(
            client,
            output,
            "add-nickname",
            "ALTER TABLE account ADD COLUMN nickname text;\n",
            flags);
    showAccount(cluster, output);
    output.line(
        "\n   lockstep approve would give it to the rest. lockstep cancel takes it back:\n");
    client.cancel("add-nickname");
    boolean withdrawn =
        client.follow("add-nickname", Duration.ofMinutes(1), progress -> {}).cancelled();
    showAccount(cluster, output);
    return state.equals("trial") && withdrawn;
  }

  private static boolean goOnline(LocalCluster cluster, Client client, Output output)
      throws SQLException, InterruptedException {
    output.line(
        "\n6. Node a gets 50,000 accounts. With --online its table is rewritten beside the application, and locked only for the swap.");
    query(
        requireNonNull(cluster.nodes().get("a")),
        LocalCluster.DATABASE,
        "WITH rows AS (INSERT INTO account SELECT n, n FROM generate_series(1, 50000) n) SELECT 1");
    String state =
        submit(
            client,
            output,
            "widen-balance",
            "ALTER TABLE account ALTER COLUMN balance TYPE bigint;\n",
            new SubmitOptions().with(SubmitOption.ONLINE, true));
    for (Map.Entry<String, LocalPostgres> node : cluster.nodes().entrySet()) {
      output.line(
          "   Node "
              + node.getKey()
              + " holds "
              + query(node.getValue(), LocalCluster.DATABASE, BALANCES));
    }
    return state.equals("committed");
  }

  private static void showAccount(LocalCluster cluster, Output output) throws SQLException {
    for (Map.Entry<String, LocalPostgres> node : cluster.nodes().entrySet()) {
      output.line(
          "   Node "
              + node.getKey()
              + " holds account with "
              + query(node.getValue(), LocalCluster.DATABASE, ACCOUNT));
    }
  }

  private static String submit(Client client, Output output, String id, String sql)
      throws InterruptedException {
    return submit(client, output, id, sql, new SubmitOptions());
  }

  private static String submit(
      Client client, Output output, String id, String sql, SubmitOptions flags)
      throws InterruptedException {
    output.line("\n" + sql.indent(5));
    client.submit(id, sql, flags);
    SagaReport saga =
        client.follow(id, Duration.ofMinutes(1), SagaReport::isOnTrial, progress -> {});
    output.line(SagaText.describe(saga).indent(3));
    return Texts.word(saga.state());
  }

  private static String query(LocalPostgres node, String database, String sql) throws SQLException {
    try (Connection connection = node.connect(database);
        var statement = connection.createStatement();
        ResultSet row = statement.executeQuery(sql)) {
      return row.next() ? row.getString(1) : "";
    }
  }
}
