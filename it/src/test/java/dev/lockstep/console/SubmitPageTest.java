package dev.lockstep.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Fleet;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

class SubmitPageTest extends ConsoleCase {
  @Test
  void plansSubmitsApprovesAndCancels() throws SQLException {
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.apply("CREATE TABLE t (a int, b int)").assertCommitted();
      browser.driver.get(fleet.server + "/#/fleets/" + fleet.name + "/submit");
      browser.find("#sql").sendKeys("CREATE INDEX CONCURRENTLY i ON t (a);\nALTER TABLE t DROP b");
      browser.find("#hold").sendKeys(Keys.SPACE);
      browser.find("#id").sendKeys("by-hand", Keys.ENTER);
      browser.awaitText("main", "breaks-clients, line 2", "staged");
      browser.click("Light or dark");
      browser.inspect("submit");
      Connection writer = fleet.node(0).hold("UPDATE t SET a = 1");
      try (writer) {
        browser.click("Submit to " + fleet.name);
        browser.awaitText("[aria-label=Nodes]", "waiting for writers before build");
      }
      browser.click("Approve");
      browser.confirm();
      browser.awaitText(".note", "Committed as version 2");
      assertThat(fleet.node(1).columns("t")).containsExactly("a");

      Connection reader = fleet.node(1).hold("TABLE t");
      try (reader) {
        browser.driver.get(
            fleet.server + "/#/fleets/" + fleet.name + "/sagas/" + fleet.submit("DROP TABLE t"));
        browser.awaitText(".note", "Blocked by: pid", "holder");
        browser.inspect("blocked");
        browser.click("Cancel");
        browser.confirm();
        browser.awaitText(".note", "cancelled on request");
      }
      assertThat(fleet.node(0).has("t")).isTrue();
    }
  }

  @Test
  void aRefusalIsInViewAndItsLineIsSelected() {
    try (Fleet fleet = Fleet.on(0)) {
      open(fleet, "/submit");
      browser.paste("#sql", "SELECT 1;\n".repeat(700) + "ROLLBACK;\n" + "SELECT 1;\n".repeat(300));
      browser.click("Show the plan");
      browser.awaitText("[role=alert]", "Line 701", "ROLLBACK;");
      assertThat(browser.isInView("[role=alert]") && browser.isInView("#sql")).isTrue();
      assertThat(
              browser.driver.executeScript(
                  "const area = document.activeElement; return [area.value.slice(area.selectionStart, area.selectionEnd), Math.abs(area.scrollTop + area.clientHeight / 2 - 700 * 20) < 40]"))
          .isEqualTo(List.of("ROLLBACK;", true));
      browser.inspect("refused");

      // This one comes only with the button under a long plan.
      browser.paste("#sql", "ALTER TABLE t DROP a;\n".repeat(300));
      browser.find("#id").sendKeys("taken", Keys.ENTER);
      browser.awaitText("main", "is applied on every member or on none");
      fleet.apply("SELECT 2", "--id", "taken").assertCommitted();
      browser.click("Submit to " + fleet.name);
      browser.awaitText("[role=alert]", "taken");
      assertThat(browser.isInView("[role=alert]")).isTrue();
    }
  }

  @Test
  void theScriptIsKeptUntilItCommitsAndADryRunCanBeApplied() {
    try (Fleet fleet = Fleet.on(0)) {
      open(fleet, "/submit");
      browser.find("#sql").sendKeys("CREATE TABLE t (a nonsense)");
      browser.find("#dryRun").click();
      browser.click("Show the plan");
      browser.click("Rehearse on " + fleet.name);
      browser.awaitText(".note", "Aborted");
      browser.driver.navigate().back();
      assertThat(browser.value("#sql")).isEqualTo("CREATE TABLE t (a nonsense)");
      browser.driver.navigate().refresh();
      assertThat(browser.value("#sql")).isEqualTo("CREATE TABLE t (a nonsense)");

      browser.paste("#sql", "CREATE TABLE t AS SELECT 'password=hunter2' AS a");
      browser.click("Show the plan");
      browser.click("Rehearse on " + fleet.name);
      browser.awaitText(".note", "Rehearsed");
      assertThat((String) browser.driver.executeScript("return JSON.stringify(sessionStorage)"))
          .doesNotContain("hunter2");
      assertThat(fleet.node(0).has("t")).isFalse();
      browser.inspect("rehearsed");
      browser.click("Apply");
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Committed as version 1");
      assertThat(fleet.node(0).query("TABLE t")).containsExactly("password=hunter2");

      browser.click(fleet.name);
      browser.click("Submit a script");
      assertThat(browser.value("#sql")).isEmpty();
    }
  }

  @Test
  void anothersScriptComesWithItsOptionsButIsNotSentWithAMaskedPassword() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet
          .apply(
              "SELECT 'password=hunter2', 1 / 0",
              "--id",
              "failed",
              "--lock-timeout",
              "2s",
              "--commit",
              "leased")
          .assertAborted();
      open(fleet, "/sagas/failed");
      browser.click("Edit and submit again");
      assertThat(
              List.of(
                  browser.value("#sql"), browser.value("#lockTimeout"), browser.value("#commit")))
          .containsExactly("SELECT 'password=***', 1 / 0", "2s", "leased");
      browser.click("Show the plan");
      browser.awaitText("[role=alert]", "where a password was masked");
    }
  }

  @Test
  void aUsedIdSaysThatNothingNewHasRun() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply("CREATE TABLE t ()", "--id", "once").assertCommitted();
      open(fleet, "/submit");
      browser.find("#sql").sendKeys("CREATE TABLE t ()");
      browser.find("#urgent").click();
      browser.find("#id").sendKeys("once", Keys.ENTER);
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Nothing new has run", "were ignored: --urgent");
      assertThat(fleet.node(0).ledger()).hasSize(1);
    }
  }

  @Test
  void goingBackNeverOffersWhatMayRunOrHasRunASecondTime() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      fleet.submit("SELECT 1", "--hold", "--id", "in-the-way");
      open(fleet, "/submit");
      browser.find("#sql").sendKeys("INSERT INTO t VALUES (1); COMMIT; SELECT 1 / 0");
      browser.find("#steps").click();
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Waits for");
      String id = browser.text("h1");
      browser.driver.navigate().back();
      browser.awaitText(".note", "has last sent a script as " + id, "queued");
      assertThat(browser.value("#sql")).isEmpty();

      fleet.run("cancel", "in-the-way");
      fleet.await(id).assertAborted();
      browser.driver.navigate().refresh();
      browser.awaitText(".note", "The steps that have committed are skipped");
      browser.paste("#sql", browser.value("#sql").replace("1 / 0", "1"));
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Committed as version 3");
      assertThat(fleet.node(0).query("TABLE t")).containsExactly("1");
    }
  }

  @Test
  void afterALostAnswerTheDraftStaysAndRunsOnlyOnceUnlessItIsChanged() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      open(fleet, "/submit");
      sendAndLoseTheAnswer(fleet, "INSERT INTO t VALUES (1)");
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Nothing new has run");

      open(fleet, "/submit");
      sendAndLoseTheAnswer(fleet, "INSERT INTO t VALUES (2)");
      browser.paste("#sql", "INSERT INTO t VALUES (3)");
      browser.driver.navigate().refresh();
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Committed as version 4");
      assertThat(fleet.node(0).query("TABLE t")).containsExactly("1", "2", "3");
    }
  }

  @Test
  void anEditAfterALostAnswerLinksToTheSagaThatWasAccepted() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      open(fleet, "/submit");
      loseTheAnswer(fleet, "INSERT INTO t VALUES (1)");
      browser.driver.executeScript("window.fetch = window.realFetch");
      browser.paste("#sql", "INSERT INTO t VALUES (2)");
      browser.click("Show the plan");
      browser.awaitText(
          ".note", "has last sent a script as " + fleet.run("list").at("/sagas/0/id"));
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Committed as version 3");
      assertThat(fleet.node(0).query("TABLE t")).containsExactly("1", "2");
    }
  }

  @Test
  void thePlanRefusesWhatTheSubmitWouldAndTheNodesSayHowATableIsChanged() {
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet
          .apply("CREATE TABLE t AS SELECT generate_series(1, 50000) AS id; ANALYZE t")
          .assertCommitted();
      open(fleet, "/submit");
      browser.paste("#sql", "ALTER TABLE t ALTER id TYPE bigint");
      browser.click("Canaries and more options");
      for (String[] wrong :
          new String[][] {
            {"#canary", "nobody", "has no node nobody"},
            {"#at", "tomorrow", "the time cannot be read"},
            {"#after", "nothing", "which is unknown"}
          }) {
        browser.paste(wrong[0], wrong[1]);
        browser.click("Show the plan");
        browser.awaitText("[role=alert]", wrong[2]);
        browser.paste(wrong[0], "");
      }
      browser.paste("#canary", "b");
      browser.find("#hold").click();
      browser.click("Show the plan");
      browser.awaitText("[role=alert]", "leave out --hold");
      assertThat(browser.text("main")).doesNotContain("Submit to");

      browser.paste("#canary", "");
      browser.paste("#sql", "SET lockstep.big_table = 0; ALTER TABLE t ALTER id TYPE bigint");
      browser.find("#online").click();
      browser.click("Show the plan");
      browser.click("Ask the nodes");
      browser.awaitText("[aria-label='On the nodes']", "50,000", "copy", "KiB");
      browser.inspect("live-plan");
      assertThat(fleet.run("list").at("/count")).isEqualTo("1");
    }
  }

  @Test
  void aScriptComesAgainAtItsErrorAndWithoutAConditionThatCannotHold() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet
          .apply(
              "SELECT 1;\n".repeat(400) + "SELECT 1 / 0;\n" + "SELECT 1;\n".repeat(99),
              "--id",
              "first")
          .assertAborted();
      fleet.apply("CREATE TABLE t ()", "--after", "first", "--id", "second").assertAborted();
      open(fleet, "/sagas/first");
      browser.click("Edit and submit again");
      browser.awaitText(".note", "Line 401: division by zero");
      assertThat(
              browser.driver.executeScript(
                  "const area = document.activeElement; return [area.value.slice(area.selectionStart, area.selectionEnd), area.scrollTop > 7000]"))
          .isEqualTo(List.of("SELECT 1 / 0;", true));

      open(fleet, "/sagas/second");
      browser.click("Edit and submit again");
      browser.awaitText(".note", "It was to run only after first");
      browser.click("Show the plan");
      browser.click("Submit to " + fleet.name);
      browser.awaitText(".note", "Committed as version 1");
    }
  }

  /** Ends on the reloaded form. */
  private void sendAndLoseTheAnswer(Fleet fleet, String sql) {
    loseTheAnswer(fleet, sql);
    browser.driver.navigate().refresh();
    browser.awaitText(".note", "has last sent a script as");
    assertThat(browser.value("#sql")).isEqualTo(sql);
  }

  private void loseTheAnswer(Fleet fleet, String sql) {
    browser.paste("#sql", sql);
    browser.click("Show the plan");
    browser.driver.executeScript(
        """
        const real = window.realFetch = window.fetch;
        window.fetch = async (path, request) => {
          const response = await real(path, request);
          if (request.body && path.endsWith('/sagas')) throw new TypeError('lost');
          return response;
        };
        """);
    browser.click("Submit to " + fleet.name);
    browser.awaitText("main", "may still have taken effect");
  }
}
