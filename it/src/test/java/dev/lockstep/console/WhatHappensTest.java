package dev.lockstep.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

/** A saga's page tells what is true now, and how long things took. */
class WhatHappensTest extends ConsoleCase {
  private static final String GATED =
      """
      CREATE TABLE t (id int PRIMARY KEY);
      INSERT INTO t SELECT generate_series(1, 2000);
      CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
      BEGIN IF id = 1300 THEN PERFORM pg_advisory_xact_lock(7); END IF; RETURN id; END $$
      """;
  private static final String COPY =
      "SET lockstep.big_table = 0;\nALTER TABLE t ADD c int;\nUPDATE t SET c = gate(id)";

  @Test
  void aLockWaitThatIsOverIsNoLongerTheNewsAndTheReplayNamesTheSagaThatPassed()
      throws SQLException {
    try (Fleet fleet = Fleet.ofThree()) {
      fleet.apply(GATED).assertCommitted();
      Connection gate = fleet.node(0).hold("SELECT pg_advisory_xact_lock(7)");
      try (gate) {
        Connection reader = fleet.node(1).hold("TABLE t");
        try (reader) {
          fleet.submit(COPY, "--online", "--id", "copy");
          open(fleet, "/sagas/copy");
          browser.awaitText(".note", "Held up on node b", "Blocked by: pid", "holder");
          assertThat(browser.text(".failing")).isEmpty();
        }
        Wait.untilAsserted(
            () ->
                assertThat(browser.text("main"))
                    .contains("copying t", "blocked by pid")
                    .doesNotContainIgnoringCase("held up", "failed"));
        assertThat(browser.text(".note")).doesNotContain("lock timeout", "node b");
        assertThat(fleet.run("status", "copy").json().path("lastFailure").isNull()).isTrue();
        open(fleet, "");
        browser.awaitText("main", "Under way", "a:", "copying t", "blocked by pid");
        fleet.apply("CREATE TABLE fix ()", "--urgent", "--id", "fix").assertCommitted();
      }
      fleet.await("copy").assertCommitted();

      open(fleet, "/sagas/copy");
      browser.awaitText(
          ".note", "Committed as version 3", "It had to stage again, because fix passed it");
      browser.awaitText("[aria-label=Inputs]", "for saga fix: voted yes", "stage again on");
      assertThat(browser.text("[aria-label=Inputs]")).doesNotContain("voted no");

      fleet
          .apply(
              "SET lockstep.big_table = 0; ALTER TABLE t ALTER c TYPE bigint",
              "--online",
              "--id",
              "widen")
          .assertCommitted();
      open(fleet, "/sagas/widen");
      browser.awaitText("[aria-label=Inputs]", "must stage first", "go online");
      assertThat(browser.text("[aria-label=Inputs]")).doesNotContain("voted no");
    }
  }

  @Test
  void whoeverHoldsUpAnIndexOrAnUndoIsNamedAndTheLossIsToldBeforeTheClick() throws SQLException {
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.apply("CREATE TABLE t (a int); CREATE INDEX old ON t (a)").assertCommitted();
      for (String sql :
          List.of("CREATE INDEX CONCURRENTLY ON t (a)", "DROP INDEX CONCURRENTLY old")) {
        String id;
        Connection holder =
            sql.startsWith("CREATE")
                ? fleet.node(0).holdSnapshot()
                : fleet.node(0).hold("UPDATE t SET a = 1");
        try (holder) {
          id = fleet.submit(sql);
          open(fleet, "/sagas/" + id);
          Wait.untilAsserted(
              () ->
                  assertThat(browser.text("[aria-label=Nodes]"))
                      .containsPattern("pid \\d+ \\(postgres, holder")
                      .doesNotContain(" left"));
        }
        fleet.await(id).assertCommitted();
      }

      open(fleet, "/submit");
      browser.paste("#sql", "ALTER TABLE t ADD b int");
      browser.click("Canaries and more options");
      browser.paste("#undo", "ALTER TABLE t DROP b");
      browser.paste("#canary", "b");
      browser.find("#id").sendKeys("try", Keys.ENTER);
      String loss =
          "A cancel loses data on the canaries: the undo script drops column t.b at line 1.";
      browser.awaitText("main", loss);
      browser.click("Submit to " + fleet.name);
      browser.awaitText("main", "An approval gives the change to every member", loss);
      Connection reader = fleet.node(1).hold("TABLE t");
      try (reader) {
        browser.click("Cancel");
        assertThat(browser.confirm()).contains(loss);
        browser.awaitText(".note", "Held up on node b", "Blocked by: pid", "(postgres, holder");
      }
      fleet.await("try").assertAborted();
      assertThat(fleet.node(1).columns("t")).containsExactly("a");
    }
  }

  @Test
  void filesInAQueueShowTheirOwnTimesAndTheListComesBackAsItWas() throws IOException {
    try (Fleet fleet = Fleet.on(0)) {
      Path folder = Files.createDirectories(Cluster.folder());
      for (int i = 1; i <= 120; i++) {
        Files.writeString(
            folder.resolve("V" + i + "__step.sql"),
            i == 110 ? "SELECT pg_sleep(0.7)" : "SELECT " + i);
      }
      assertThat(fleet.run("migrate", folder.toString()).exit()).isZero();
      assertThat(fleet.run("list", "--limit", "120").json().path("sagas"))
          .hasSize(120)
          .allSatisfy(
              saga ->
                  assertThat(saga.path("millis").asLong())
                      .isGreaterThanOrEqualTo(
                          saga.path("id").asText().startsWith("V110_") ? 700 : 1));
      open(fleet, "");
      browser.awaitText("main", "V110__step.sql");
      assertThat(browser.text("td[data-label=Took]").lines())
          .doesNotContain("0 ms")
          .element(10)
          .asString()
          .matches("[7-9]\\d\\d ms|[\\d.]+ s");

      browser.click("Migrations");
      browser.find("#name").sendKeys("step");
      browser.click("Older");
      browser.awaitText("main", "51 to 100");
      browser.click("Older");
      browser.click("V7__step.sql");
      browser.awaitText(".note", "Committed as version 7");
      browser.driver.navigate().back();
      browser.awaitText("main", "101 to 120 of 120");
      assertThat(browser.value("#name")).isEqualTo("step");
    }
  }

  @Test
  void theLocksOfStagingAreCounted() throws SQLException {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      Connection reader = fleet.node(0).hold("TABLE t");
      try (reader) {
        fleet.submit(
            "SET lockstep.big_table = 0; ALTER TABLE t ADD CHECK (a > 0)",
            "--online",
            "--hold",
            "--lock-timeout",
            "20s",
            "--id",
            "check");
        Wait.until(
            "staging has kept readers waiting",
            () ->
                !fleet
                    .node(0)
                    .query(
                        "SELECT 1 FROM pg_locks WHERE relation = 't'::regclass AND waitstart < now() - interval '540 ms' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
                    .isEmpty());
      }
      fleet.awaitStatus("check", "/state", "held");
      open(fleet, "/sagas/check");
      Wait.untilAsserted(
          () ->
              assertThat(browser.text(".lanes"))
                  .containsPattern("≤ ((5[4-9]|[6-9]\\d)\\d ms|[\\d.]+ s) under lock"));
      fleet.run("cancel", "check");
    }
  }
}
