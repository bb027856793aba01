package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only a server does with groups, kept tables and the scripts in the ledgers. */
@Tag("postgres")
class ReleaseOnAServerTest {
  private final Path folder = Folders.of("V1__t.sql | CREATE TABLE t (n int)");

  @Test
  void aGroupIsTriedOnACanaryAndTakenBackWholeWithItsRows() {
    try (Fleet fleet = Fleet.on(0, 2)) {
      assertThat(fleet.run("migrate", folder.toString(), "--keep-history-table").exit()).isZero();
      String before = fleet.node(0).dump();
      Folders.add(
          folder,
          """
          V2__a.sql | CREATE TABLE a (); SET search_path = ''
          U2__a.sql | DROP TABLE a
          V3__b.sql | CREATE VIEW b AS TABLE a
          U3__b.sql | SET search_path = ''; DROP VIEW public.b""");
      String[] trial = {"migrate", folder.toString(), "--group", "--canary", "a"};
      Cli tried = fleet.run(trial);
      assertThat(tried.at("/state")).as(tried.toString()).isEqualTo("trial");
      assertThat(fleet.nodes).extracting(node -> node.has("b")).containsExactly(true, false);
      RealTools.flyway(fleet.node(0), folder).load().validate();
      fleet.run("cancel", tried.at("/id"));
      Wait.untilAsserted(() -> assertThat(fleet.node(0).dump()).isEqualTo(before));
      fleet.await(tried.at("/id")).assertAborted();

      fleet.run("approve", fleet.run(trial).at("/id"), "--wait").assertCommitted();
      fleet.nodes.forEach(node -> RealTools.flyway(node, folder).load().validate());
      assertThat(fleet.node(1).query("SELECT count(*) FROM flyway_schema_history"))
          .containsExactly("3");
    }
  }

  @Test
  void aServerGetsTheScriptsFromTheLedgersHoweverLarge() {
    String large =
        new Random(1)
            .ints(200_000, 0, 1 << 30)
            .mapToObj(Integer::toString)
            .collect(Collectors.joining("~"));
    Folders.add(
        folder,
        "V2__rows.sql | COPY t FROM stdin;~"
            + large
            + "~\\.\nV3__index.sql | CREATE INDEX CONCURRENTLY ON t (n)");
    List<Database> nodes =
        List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(2)));
    nodes.get(0).byHand("CREATE SCHEMA t_1");
    String[] migrate = {
      "migrate",
      folder.toString(),
      "--node=a=" + nodes.get(0).url(),
      "--node=b=" + nodes.get(1).url()
    };
    assertThat(Cli.run(Cli.join(migrate, "--target=1", "--tenants=t_*")).exit()).isZero();
    assertThat(Cli.run(Cli.join(migrate, "--without=b")).exit()).isZero();

    try (Fleet fleet = new Fleet(nodes)) {
      fleet.declareTenants("t_*");
      fleet.startWorker(0);
      fleet.startWorker(1);
      Wait.until("b has caught up", () -> nodes.get(1).ledger().size() == 3);
      Database fresh = fleet.add(Database.create(Cluster.server(1)));
      fleet.awaitActive();
      assertThat(fresh.ledger()).containsExactly("V1__t.sql", "V2__rows.sql", "V3__index.sql");
      assertThat(fleet.run("tenant", "add", "t_2", "--on", "c").exit()).isZero();
      assertThat(fresh.query("SELECT count(*) FROM t_2.t")).containsExactly("200000");
    }
  }
}
