package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code migrate --group}: all pending files, or none. */
@Tag("postgres")
@OnBothLogs
class GroupTest {
  /** Each would fail, or leave other rows, in the session of the one before. */
  private static final String FILES =
      """
      V1__a.sql | CREATE SCHEMA other; CREATE TABLE seen (what text); CREATE TABLE parent (id int PRIMARY KEY)
      V2__b.sql | SET search_path = other; SET TIME ZONE 'Asia/Tokyo'; CREATE TEMP TABLE seen (n int); PREPARE p AS SELECT 1; CREATE TABLE t () -- no semicolon
      V3__c.sql | CREATE TABLE t (); CREATE TEMP TABLE x (); PREPARE p AS SELECT 2; INSERT INTO seen VALUES ('2020-01-01 12:00Z'::timestamptz)
      V4__d.sql | BEGIN; SET LOCAL search_path = other, public; CREATE TABLE child (id int REFERENCES parent INITIALLY DEFERRED); INSERT INTO child VALUES (1); INSERT INTO parent VALUES (1); COMMIT;
      V5__e.sql | ALTER TABLE other.child ADD n int; INSERT INTO other.child VALUES (2); INSERT INTO parent VALUES (2); CREATE TABLE u (n int UNIQUE DEFERRABLE)
      V6__f.sql | INSERT INTO u VALUES (1); DO $$ BEGIN INSERT INTO u VALUES (1); EXCEPTION WHEN unique_violation THEN INSERT INTO seen VALUES ('at once'); END $$
      V7__g.sql | COPY seen FROM stdin;~copied~\\.~
      V8__h.sql | INSERT INTO seen VALUES ('last')""";

  @AutoClose private final Fleet fleet;
  private final Layout layout;
  private final Path folder =
      Folders.of(
          "V0__t.sql | CREATE TABLE base (id int PRIMARY KEY, n int); INSERT INTO base VALUES (1, 1)");

  GroupTest(Layout layout) {
    this.layout = layout;
    fleet = layout.fleet(0, 2);
  }

  @Test
  void eachFileMeetsItsSessionAsItWouldAlone() throws IOException {
    Folders.add(folder, FILES);
    Cli run = migrate("--group");
    assertThat(run.exit() + run.at("/version") + " " + run.json().path("applied").size())
        .as(run.toString())
        .isEqualTo("01 9");
    Database oracle = Database.oracle();
    try (Stream<Path> files = Files.list(folder)) {
      files.sorted().forEach(file -> oracle.psql(file, "--single-transaction"));
    }
    fleet.assertEquals(oracle);
    assertThat(migrate("--list").json().findValuesAsText("state"))
        .containsOnly("applied")
        .hasSize(9);
    assertThat(migrate("--group").at("/state")).isEqualTo("up-to-date");

    Database later = Database.create(Cluster.server(1));
    if (layout == Layout.SERVER) {
      fleet.add(later);
      fleet.awaitActive();
    } else {
      fleet.nodes.add(later);
      assertThat(migrate().exit()).isZero();
    }
    fleet.assertEquals(oracle);
  }

  @Test
  void aFailureNamesItsFileAndLineAndLeavesNone() {
    Folders.add(
        folder,
        """
        V1__a.sql | CREATE TABLE child (id int REFERENCES base INITIALLY DEFERRED);~INSERT INTO base VALUES (2, 2)
        V2__b.sql | SELECT 1;~~SELECT 1 / 0;
        V3__c.sql | INSERT INTO base VALUES (3, 3)""");
    assertFails("22012 V2__b.sql:3");
    // The next file would satisfy it, but comes too late.
    Folders.add(folder, "V2__b.sql | SELECT 1;~INSERT INTO child VALUES (3);~");
    assertFails("23503 V2__b.sql:2");
    Folders.add(folder, "V2__b.sql | SELECT 1\nV3__c.sql | INSERT INTO child VALUES (3)");
    assertFails("23503 V3__c.sql:1");
    Folders.add(folder, "V3__c.sql | INSERT INTO child VALUES (2)");
    assertThat(migrate("--group").json().path("applied")).hasSize(4);
  }

  @Test
  void eachFileIsUndoneByItself() {
    Folders.add(
        folder,
        """
        V1__a.sql | CREATE TABLE a ()
        U1__a.sql | DROP TABLE a
        V2__b.sql | CREATE VIEW b AS TABLE a
        U2__b.sql | DROP VIEW b
        R__r.sql | CREATE OR REPLACE VIEW r AS SELECT 1""");
    assertThat(migrate("--group").exit()).isZero();
    assertThat(fleet.run("undo", folder.toString(), "--to", "1").json().path("undone").toString())
        .isEqualTo("[\"V2__b.sql\"]");
    assertThat(fleet.nodes).allMatch(node -> node.has("a") && !node.has("b"));
    Folders.add(folder, "R__r.sql | CREATE OR REPLACE VIEW r AS SELECT 1, 2 AS two");
    assertThat(migrate("--group").json().path("applied")).hasSize(2);
    assertThat(fleet.run("undo", folder.toString(), "--to", "0").exit()).isZero();
    assertThat(fleet.nodes).noneMatch(node -> node.has("a"));
  }

  @Test
  void filesThatCannotShareATransactionAreRefusedWithThePlaceToCut() {
    for (String pair :
        List.of(
            "CREATE TABLE a (n int)|CREATE INDEX CONCURRENTLY ON a (n)",
            "CREATE TYPE m AS ENUM (); ALTER TYPE m ADD VALUE 'x'|SELECT 'x'::m",
            "SELECT 1|-- lockstep: batch~UPDATE base SET n = 2",
            "SELECT 1|CREATE ROLE nobody_at_all")) {
      Folders.add(folder, "V1__a.sql | " + pair.replace("|", "\nV2__b.sql | "));
      assertThat(migrate("--group").assertStopped(2, "V2__b.sql: it cannot be in the group").err())
          .as(pair)
          .contains("--group --target 1");
    }
    assertThat(fleet.nodes).noneMatch(node -> node.has("base"));
    Folders.add(
        folder,
        "V1__a.sql | CREATE TABLE a (n int)\nV2__b.sql | CREATE INDEX CONCURRENTLY ON a (n)");
    assertThat(migrate("--group", "--target", "1").exit()).isZero();
    assertThat(migrate("--group").json().path("applied")).hasSize(1);
  }

  @Test
  void itGoesOnline() {
    assertThat(migrate().exit()).isZero();
    fleet.nodes.forEach(
        node -> node.byHand("INSERT INTO base SELECT g, g FROM generate_series(2, 40000) g"));
    List<String> before = fleet.node(0).query("SELECT 'base'::regclass::oid");
    Folders.add(
        folder,
        """
        V1__a.sql | SET work_mem = '9MB'; SET search_path = public; CREATE TABLE a ()
        V2__b.sql | ALTER TABLE base ALTER n TYPE bigint
        V3__c.sql | CREATE INDEX ON base (n)""");
    Cli run = migrate("--group", "--online");
    assertThat(run.exit() + run.at("/version")).as(run.toString()).isEqualTo("02");
    assertThat(fleet.node(0).query("SELECT 'base'::regclass::oid")).isNotEqualTo(before);
    assertThat(fleet.node(1).indexes()).contains("base_n_idx");
  }

  @Test
  void itRunsInEachTenantAndInOneThatComesLater() {
    fleet.node(0).byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2");
    Folders.add(
        folder,
        """
        V1__a.sql | CREATE TABLE child (id int REFERENCES base INITIALLY DEFERRED); INSERT INTO child VALUES (2); INSERT INTO base VALUES (2, 2); SET TIME ZONE 'Asia/Tokyo'
        V2__b.sql | INSERT INTO child VALUES (3); INSERT INTO base VALUES (3, 3)""");
    if (layout == Layout.SERVER) {
      fleet.declareTenants("t_*");
    }
    Cli run = layout == Layout.SERVER ? migrate("--group") : migrate("--group", "--tenants=t_*");
    assertThat(run.exit()).as(run.toString()).isZero();
    assertThat(fleet.run("tenant", "add", "t_3", "--on", "a").exit()).isZero();
    for (String tenant : List.of("t_1", "t_2", "t_3")) {
      assertThat(fleet.node(0).query("TABLE " + tenant + ".child")).containsExactly("2", "3");
    }
  }

  private void assertFails(String where) {
    Cli run = migrate("--group");
    assertThat(
            run.exit()
                + " "
                + run.at("/error/sqlstate")
                + " "
                + Path.of(run.at("/error/file")).getFileName()
                + ":"
                + run.at("/error/line"))
        .as(run.toString())
        .isEqualTo("1 " + where);
    assertThat(run.json().path("notApplied")).hasSize(4);
    assertThat(fleet.nodes).noneMatch(node -> node.has("base"));
  }

  private Cli migrate(String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", folder.toString()}, flags));
  }
}
