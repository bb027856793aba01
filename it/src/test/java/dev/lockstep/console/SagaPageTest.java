package dev.lockstep.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

class SagaPageTest extends ConsoleCase {
  @Test
  void showsWhereAndWhyASagaFailedAndKeepsUsersTextAsText() {
    try (Fleet fleet = Fleet.ofThree()) {
      browser.driver.get(fleet.server + "/#/fleets/" + fleet.name);
      browser.awaitText("main", "Nothing has been submitted yet", "3 active");
      fleet.apply("CREATE TABLE t (a text)", "--id", "create").assertCommitted();
      fleet.node(2).byHand("INSERT INTO t VALUES ('" + HTML + "')", "CREATE TABLE stray ()");
      String id = "a/b?" + HTML + "#%";
      fleet
          .apply(
              "CREATE INDEX CONCURRENTLY ON t (a); -- </script>"
                  + HTML
                  + "\nSELECT a::int FROM t;\nSELECT 'password=hunter2'",
              "--id",
              id)
          .assertAborted();
      browser.awaitText("main", "all 2", "aborted 1", "committed 1", id);
      browser.click("Check for drift");
      browser.awaitText(
          "main", "node c differs from the majority", "extra on node c", "table public.stray");
      browser.inspect("fleet");
      browser.click("aborted 1");
      browser.awaitText("[aria-current]", "aborted 1");
      assertThat(browser.driver.getCurrentUrl()).contains("state=aborted");

      browser.click(id);
      browser.awaitText(".note", "Aborted: node c, line 2, SQLSTATE 22P02", HTML);
      browser.awaitText(".failing", "SELECT a::int FROM t;");
      browser.awaitText(".lanes", "round 1", "under lock");
      browser.awaitText("[aria-label=State]", "aborted");
      browser.inspect("saga");
      browser.find("input[type=range]").sendKeys(Keys.HOME);
      browser.awaitText("[aria-label=State]", "After input 1", "staging");
      browser.driver.navigate().refresh();
      browser.awaitText("[aria-label=State]", "After input 1");
      assertThat(
              browser.driver.executeScript(
                  "return document.querySelectorAll('main img, main script').length"))
          .isEqualTo(0L);
      assertThat(browser.driver.getPageSource()).doesNotContain("hunter2");
    }
  }

  @Test
  void showsHowFarACopyHasComeAndWhoBlocksIt() throws SQLException {
    try (Fleet fleet = Fleet.on(0)) {
      fleet
          .apply(
              """
              CREATE TABLE t (id int PRIMARY KEY);
              INSERT INTO t SELECT generate_series(1, 20000);
              CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
              BEGIN IF id = 7300 THEN PERFORM pg_advisory_xact_lock(7); END IF; RETURN id; END $$
              """)
          .assertCommitted();
      Connection gate = fleet.node(0).hold("SELECT pg_advisory_xact_lock(7)");
      try (gate) {
        String id =
            fleet.submit(
                "SET lockstep.big_table = 0; ALTER TABLE t ADD c int; UPDATE t SET c = gate(id)",
                "--online");
        browser.driver.get(fleet.server + "/#/fleets/" + fleet.name + "/sagas/" + id);
        browser.awaitText("[aria-label=Nodes]", "copying t into about", "blocked by pid", " rows");
        assertThat(browser.text("[aria-label=Nodes]")).containsPattern("%, [1-9][\\d,]+ rows");
        browser.inspect("fill");
        assertThat(browser.text("[aria-label=Nodes]")).doesNotContain("interrupted", "failed");
      }
      browser.awaitText(".note", "Committed as version 2");
    }
  }

  @Test
  void aBackfillShowsItsRowsAndIsPausedAndResumed() throws SQLException {
    try (Fleet fleet = Fleet.on(0)) {
      fleet
          .apply(
              "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO t SELECT generate_series(1, 2000)")
          .assertCommitted();
      try (Connection application =
          fleet.node(0).hold("SELECT FROM t WHERE id = 1500 FOR UPDATE")) {
        open(fleet, "/sagas/" + fleet.submit("-- lockstep: batch\nUPDATE t SET n = n + 1"));
        browser.awaitText("[aria-label=Nodes]", "1,499 rows", "blocked by pid");
        browser.inspect("backfill");
        browser.click("Pause");
        browser.awaitText("[aria-label=Nodes]", "paused", "1,499 rows changed");
        browser.click("Resume");
        browser.click("Pause");
        browser.awaitText(".note", "The backfill is paused");
        Database.execute(application, "COMMIT");
      }
      assertThat(fleet.node(0).query("SELECT sum(n) FROM t")).containsExactly("1499");
      browser.click("Cancel");
      assertThat(browser.confirm()).contains("stay changed");
      browser.click("Go on from where it stopped");
      browser.awaitText(".note", "Committed as version 2");
      assertThat(fleet.node(0).query("SELECT DISTINCT n FROM t")).containsExactly("1");
    }
  }

  @Test
  void aHeldChainIsApprovedOrCancelledWholeAndEachStepShowsItsOwnLines() {
    try (Fleet fleet = Fleet.on(0)) {
      String script =
          "CREATE TABLE one (\n  a int);\nCOMMIT;\nCREATE TABLE two ();\nCOMMIT;\nSELECT 1 / 0";
      fleet.submit(script, "--steps", "--hold", "--id", "unwanted");
      fleet.submit(script, "--steps", "--hold", "--id", "chain");
      open(fleet, "/sagas/unwanted~1");
      browser.awaitText(".note", "lets all 3 steps run");
      browser.awaitText(".script", "TABLE one", "TABLE two", "1 / 0");
      browser.click("Cancel");
      browser.confirm();
      fleet.await("unwanted").assertAborted();
      assertThat(fleet.node(0).has("one")).isFalse();

      open(fleet, "/sagas/chain");
      browser.click("Approve");
      assertThat(browser.confirm()).contains("all 3 steps");
      browser.awaitText(".note", "2 of 3 steps committed");
      assertThat(fleet.node(0).has("two")).isTrue();
      browser.inspect("chain");

      browser.click("chain~1");
      browser.awaitText("main", "These are the lines of step 1 of 3");
      assertThat(browser.text(".script"))
          .contains("TABLE one", "a int")
          .doesNotContain("two", "1 / 0");
      browser.click("Show the whole script");
      browser.awaitText(".script", "two", "1 / 0");

      browser.click("Edit and submit again");
      browser.awaitText("main", "The steps that have committed are skipped");
      browser.paste("#sql", script.replace("SELECT 1 / 0", "CREATE TABLE three ()"));
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.click("Approve");
      browser.confirm();
      browser.awaitText(".note", "Committed as version 3");
      assertThat(fleet.node(0).has("three")).isTrue();
    }
  }

  @Test
  void anApproverSeesTheHazardsTheOptionsAndEveryLine() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply("CREATE TABLE t (a int, b int)").assertCommitted();
      fleet.submit(
          "-- filler\n".repeat(5500)
              + "ALTER TABLE t DROP b;\nSELECT 'password=hunter2'; /* password ' */ DROP TABLE t; /* ' */",
          "--hold",
          "--lock-timeout",
          "2s",
          "--id",
          "held");
      open(fleet, "/sagas/held");
      browser.awaitText(
          "main",
          "Its script has ",
          "breaks-clients, line 5501",
          "lock timeout 2s, hold",
          "1 to 5000 of 5502",
          "passwords masked",
          "From line 5502 on, the mask may hide");
      browser.click("line 5501");
      browser.awaitText(".script .hazard", "ALTER TABLE t DROP b");
      assertThat(browser.isInView(".script .hazard")).isTrue();
      assertThat(browser.driver.getPageSource()).doesNotContain("hunter2");
      browser.inspect("held");
      fleet.run("cancel", "held");
    }
  }

  @Test
  void eachNodeShowsItsOwnErrorAndOneThatWasStoppedDoesNotLookClean() {
    try (Fleet fleet = Fleet.ofThree()) {
      fleet.installGate(0);
      fleet.node(0).byHand("CREATE PROCEDURE own() LANGUAGE sql AS 'SELECT 1'");
      // It fails by itself at the very moment when it is told to stop.
      fleet
          .node(1)
          .byHand(
              "CREATE PROCEDURE own() LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN RAISE 'what ails b'; END $$");
      fleet.node(2).byHand("CREATE PROCEDURE own() LANGUAGE sql AS 'SELECT pg_sleep(600)'");
      fleet.submit("SELECT gate();\nCALL own()", "--id", "twice");
      Wait.until(
          "b and c are at work",
          () -> fleet.node(1).isRunning("CALL own") && fleet.node(2).isRunning("CALL own"));
      fleet.openGate(0, true);
      fleet.await("twice").assertAborted();
      open(fleet, "/sagas/twice");
      browser.awaitText(
          "[aria-label=Nodes] tr:nth-child(1)",
          "failed",
          "line 1, SQLSTATE P0001: planted failure");
      browser.awaitText(
          "[aria-label=Nodes] tr:nth-child(2)", "failed", "line 2, SQLSTATE P0001: what ails b");
      browser.awaitText("[aria-label=Nodes] tr:nth-child(3)", "stopped before its end");
      browser.awaitText(".failing", "gate()", "own()");
      browser.inspect("two-errors");
      assertThat(fleet.text("status", "twice").out())
          .contains("Also on node b at line 2 (SQLSTATE P0001): what ails b")
          .doesNotContain("Also on node c");
    }
  }

  @Test
  void aQueuedSagaLinksToWhatItWaitsForAndAnUrgentOnePassesBoth() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.submit("CREATE TABLE first ()", "--hold", "--id", "first");
      fleet.submit("CREATE TABLE second ()", "--id", "second");
      open(fleet, "/submit");
      browser.find("#sql").sendKeys("CREATE TABLE fix ()");
      browser.find("#urgent").click();
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.awaitText("main", "Committed as version 1", "urgent");
      assertThat(fleet.node(0).has("fix") && !fleet.node(0).has("first")).isTrue();

      open(fleet, "/sagas/second");
      browser.awaitText(".note", "Waits for: first held");
      browser.click("first");
      browser.click("Approve");
      browser.confirm();
      fleet.await("second").assertCommitted();
    }
  }

  @Test
  void aTrialIsBegunSeenOnTheFleetsPageAndTakenBack() {
    try (Fleet fleet = Fleet.on(0, 2)) {
      open(fleet, "/submit");
      browser.find("#sql").sendKeys("CREATE TABLE t ()");
      browser.click("Canaries and more options");
      browser.find("#undo").sendKeys("DROP TABLE t");
      browser.find("#canary").sendKeys("b");
      browser.find("#id").sendKeys("try", Keys.ENTER);
      browser.awaitText("main", "It commits on b first");
      browser.inspect("submit-canary");
      browser.click("Submit to " + fleet.name);
      browser.awaitText("main", "An approval gives the change to every member");
      browser.awaitText("[aria-label='Undo script']", "DROP TABLE t");
      assertThat(fleet.nodes).extracting(node -> node.has("t")).containsExactly(false, true);
      browser.inspect("trial");

      browser.click(fleet.name);
      browser.awaitText("main", "Under way", "On trial on b", "ahead on purpose");
      browser.click("try");
      browser.click("Cancel");
      assertThat(browser.confirm()).contains("Take this change back");
      browser.awaitText(".note", "was withdrawn");
      fleet.await("try").assertAborted();
      assertThat(fleet.node(1).has("t")).isFalse();
    }
  }

  @Test
  void wavesOfTenantsAreGivenAndTheOneThatFailsIsNamed() {
    try (Fleet fleet = Fleet.on(0)) {
      Database node = fleet.node(0);
      Stream.of(1, 2, 3, 4)
          .forEach(i -> node.byHand("CREATE SCHEMA t_" + i + " CREATE TABLE users (a int)"));
      fleet.declareTenants("t_*");
      open(fleet, "/submit");
      browser.find("#sql").sendKeys("ALTER TABLE users ADD b int NOT NULL");
      browser.click("Canaries and more options");
      Wait.until(
          "the form knows of the tenants", () -> browser.find("#canaryTenants").isDisplayed());
      browser.find("#canaryTenants").sendKeys("t_1");
      browser.find("#leaveOutFailed").sendKeys("1");
      browser.find("#id").sendKeys("try", Keys.ENTER);
      browser.awaitText("main", "It commits on t_1 first");
      node.execute("INSERT INTO t_4.users VALUES (1)");
      browser.click("Submit to " + fleet.name);
      browser.awaitText("main", "It is on 1 tenant so far");
      browser.awaitText("[aria-label='Failed targets']", "contains null values", "t_4 on a");

      browser.find("#wave").sendKeys("t_3", Keys.ENTER);
      assertThat(browser.confirm()).contains("t_3 too");
      browser.awaitText("main", "It is on 2 tenants so far");
      assertThat(
              node.query(
                  "SELECT table_schema FROM information_schema.columns WHERE column_name = 'b' ORDER BY 1"))
          .containsExactly("t_1", "t_3");
      browser.inspect("waves");

      browser.click(fleet.name);
      browser.awaitText("main", "On trial on 2 tenants", "2 ahead on purpose");
      browser.click("Check for drift");
      browser.awaitText(
          "main",
          "No drift",
          "Ahead on purpose, with the change of a trial: 2 tenants: t_1 on a, t_3 on a");
      fleet.run("approve", "try");
      fleet.await("try").assertCommitted();
      browser.awaitText("main", "Left out: 1 tenant");
      browser.click("try");
      browser.click("Those that are still behind");
      browser.awaitText(
          "[aria-label='List of tenants'] tr:only-child", "t_4", "behind", "contains null values");
    }
  }
}
