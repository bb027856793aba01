package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MigrateTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  private final Path folder =
      Folders.of(
          """
      V1__table.sql | CREATE TABLE t (a int);~INSERT INTO t VALUES (1);
      V3__row.sql | INSERT INTO t VALUES (3)
      """);

  @Test
  void aFailureStopsTheChainAndAMendedFileGoesOn() {
    Folders.add(folder, "V2__check.sql | INSERT INTO t VALUES (2);~SELECT 1 / 0");
    Cli failed = migrate();
    assertThat(
            failed.exit() + " " + failed.at("/error/line") + " " + failed.json().path("notApplied"))
        .isEqualTo("1 2 [\"V2__check.sql\",\"V3__row.sql\"]");
    assertRows("1");
    assertThat(states()).containsExactly("applied", "failed", "behind");
    Folders.add(folder, "V2__check.sql | INSERT INTO t VALUES (2)");
    assertThat(migrate("--target", "2").exit()).isZero();
    assertRows("1", "2");
    assertThat(migrate().exit()).isZero();
    assertRows("1", "2", "3");
  }

  @Test
  void deploysAtOnceApplyEachFileOnceAndOutliveTheirClients() {
    fleet.installGate(0);
    Folders.add(folder, "V2__slow.sql | SELECT gate()\nR__again.sql | INSERT INTO t VALUES (9)");
    assertThat(migrate("--detach").at("/state")).isEqualTo("queued");
    assertThat(migrate("--timeout", "1ms").exit()).isEqualTo(3);
    List<CompletableFuture<Cli>> rivals =
        Stream.generate(
                () ->
                    CompletableFuture.supplyAsync(this::migrate, body -> new Thread(body).start()))
            .limit(3)
            .toList();
    fleet.openGate(0, false);
    assertThat(rivals).extracting(rival -> rival.join().exit()).containsOnly(0);
    assertRows("1", "3", "9");
    Folders.add(folder, "R__again.sql | INSERT INTO t VALUES (10)");
    assertThat(migrate().json().path("applied")).hasSize(1);
    assertRows("1", "3", "9", "10");
  }

  @Test
  void anEditedOrLateFileIsRefusedButOtherLineEndsAreNot() {
    assertThat(migrate().exit()).isZero();
    Folders.add(
        folder, "V1__table.sql | \uFEFFCREATE TABLE t (a int);\r~INSERT INTO t VALUES (1);\r~");
    assertThat(migrate().at("/state")).isEqualTo("up-to-date");
    Folders.add(
        folder, "V3__row.sql | INSERT INTO t VALUES (33)\nV2__late.sql | INSERT INTO t VALUES (2)");
    migrate().assertStopped(2, "V3__row.sql");
    assertThat(migrate("--mark-applied", "3").err()).contains("V2__late.sql", "--out-of-order");
    assertRows("1", "3");
    assertThat(migrate("--out-of-order").exit()).isZero();
    assertRows("1", "2", "3");
  }

  @Test
  void aFileThatCannotBeAtomicNeedsStepsAndResumesWhereItFailed() {
    String indexed =
        "V2__index.sql | INSERT INTO t VALUES (2); CREATE INDEX CONCURRENTLY i ON t (a); ";
    Folders.add(
        folder,
        indexed
            + "SELECT 1 / 0\nV4__whole.sql | BEGIN; INSERT INTO t VALUES (4); COMMIT; SELECT 1 / 0");
    migrate().assertStopped(2, "V2__index.sql, line 1");
    assertThat(fleet.node(0).has("t")).isFalse();
    assertThat(migrate("--steps").exit()).isEqualTo(1);
    Folders.add(folder, indexed + "SELECT 1");
    assertThat(migrate("--steps").at("/notApplied/0")).isEqualTo("V4__whole.sql");
    assertRows("1", "2", "3");
    assertThat(fleet.node(1).indexes()).containsExactly("i");
  }

  @Test
  void stopsAtAJavaMigrationUntilItIsMarked() {
    Folders.add(folder, "V2__Backfill.java | class V2__Backfill {}");
    Cli stopped = migrate();
    assertThat(stopped.exit() + stopped.at("/error/message"))
        .startsWith("1V2__Backfill.java is due");
    assertRows("1");
    assertThat(migrate("--mark-applied", "2").exit()).isZero();
    assertRows("1", "3");
  }

  @Test
  void saysWhichNodeItLeavesOutAlsoWithNothingToDo() {
    fleet.alter("pause", "b");
    assertThat(migrate().json().path("warnings"))
        .singleElement()
        .asString()
        .contains("V1__table.sql: node b is paused and was left out");
    assertThat(migrate().at("/warnings/0")).isEqualTo("node b is paused, at version 0 of 2");
    assertThat(fleet.nodes).extracting(node -> node.has("t")).containsExactly(true, false);
  }

  @Test
  void anotherFileOfAnAppliedVersionIsNotTakenForAnEdit() {
    assertThat(migrate().exit()).isZero();
    fleet
        .run("migrate", Folders.of("V1__other.sql | CREATE TABLE other ()").toString())
        .assertStopped(2, "V1__other.sql has the version of V1__table.sql");
  }

  @Test
  void aPlaceholderNeedsAValue() {
    Folders.add(folder, "V2__value.sql | INSERT INTO t VALUES (${Two})");
    migrate("--placeholder", "other=1").assertStopped(2, "line 1: ${Two} has no value");
    assertThat(migrate("--placeholder", "two=2").exit()).isZero();
    assertThat(migrate().at("/state")).isEqualTo("up-to-date");
    assertRows("1", "2", "3");
  }

  @Test
  void aBaselineSkipsWhatTheFleetHasAndMayBeRepeated() {
    fleet.nodes.forEach(node -> node.byHand("CREATE TABLE t AS SELECT 0 AS a"));
    assertThat(migrate("--baseline", "2").exit() + migrate("--baseline", "2").exit()).isZero();
    assertRows("0", "3");
    assertThat(states()).containsExactly("baseline", "applied");
    Folders.add(folder, "V4__row.sql | INSERT INTO t VALUES (4)");
    migrate("--baseline", "4").assertStopped(2, "V4__row.sql");
  }

  @Test
  void aBaselineFileDoesNotRunOnAFleetThatIsBaselined() {
    Path squashed =
        Folders.of("B5__all.sql | CREATE TABLE everything ()\nV6__next.sql | CREATE TABLE next ()");
    assertThat(fleet.run("migrate", "--baseline", "5", squashed.toString()).exit()).isZero();
    assertThat(Stream.of("everything", "next").filter(fleet.node(0)::has)).containsExactly("next");
  }

  private Cli migrate(String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", folder.toString()}, flags));
  }

  private List<String> states() {
    return migrate("--list").json().path("migrations").findValuesAsText("state");
  }

  private void assertRows(String... rows) {
    fleet.nodes.forEach(
        node -> assertThat(node.query("SELECT a FROM t ORDER BY a")).containsExactly(rows));
  }

  @Test
  void aMarkThatALedgerMissedIsSentAgainThoughALaterOneArrived() {
    Database node = fleet.node(0);
    String recorded = "SELECT key FROM lockstep.recorded_migrations ORDER BY key";
    assertThat(migrate("--target", "1").exit()).isZero();
    node.execute(
        "ALTER TABLE lockstep.recorded_migrations ADD CONSTRAINT full_disk CHECK (key <> '3')");
    assertThat(migrate("--mark-applied", "3").exit()).isZero();
    Folders.add(folder, "V4__x.sql |");
    assertThat(migrate("--mark-applied", "4").exit()).isZero();
    Wait.untilAsserted(() -> assertThat(node.query(recorded)).containsExactly("4"));

    node.execute("ALTER TABLE lockstep.recorded_migrations DROP CONSTRAINT full_disk");
    fleet.stopWorker(0);
    fleet.startWorker(0);
    Wait.untilAsserted(() -> assertThat(node.query(recorded)).contains("3", "4"));
  }
}
