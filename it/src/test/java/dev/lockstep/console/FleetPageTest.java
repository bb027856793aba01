package dev.lockstep.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Remote;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WindowType;

class FleetPageTest extends ConsoleCase {
  @Test
  void countsTenantsListsAPageOfThemAndNamesTheOneThatFails() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet
          .node(0)
          .byHand(
              "DO $$ BEGIN FOR i IN 1..60 LOOP EXECUTE 'CREATE SCHEMA t_' || i; END LOOP; END $$");
      fleet.declareTenants("t_*");
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      fleet
          .node(0)
          .byHand(
              "INSERT INTO t_7.t VALUES (NULL)",
              "CREATE SCHEMA \"t_" + HTML + "\" CREATE TABLE t ()");
      fleet.apply("ALTER TABLE t ALTER a SET NOT NULL", "--id", "strict").assertAborted();
      fleet.awaitNode("a", "tenantsLeftOut", "1");
      browser.driver.get(fleet.server + "/#/fleets/" + fleet.name);
      browser.awaitText("main", "60 active", "1 left out");
      browser.click("List tenants");
      browser.awaitText("main", "t_" + HTML, "1 to 50 of 61");
      browser.inspect("tenants");
      browser.click("Next");
      browser.awaitText("main", "51 to 61 of 61");
      browser.find("#tenant-state").sendKeys("unknown");
      browser.click("List tenants");
      browser.awaitText("[aria-label='List of tenants'] tr:only-child", "t_" + HTML, "--adopt");
      browser.click("strict");
      browser.awaitText(".note", "node a, tenant t_7, line 1");
    }
  }

  @Test
  void aTieBlamesNeitherSideAndADownNodeCanBePausedAndResumed() {
    try (Fleet fleet = Fleet.ofThree()) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      fleet.stopWorker(2);
      fleet.node(0).byHand("CREATE INDEX stray ON t (a)");
      open(fleet, "");
      browser.awaitText(
          "main",
          "Node c is down: its worker was stopped",
          "Start its worker",
          "No saga commits while a member is down");
      browser.click("Check for drift");
      browser.awaitText(
          "main",
          "a tie between a and b",
          "Bring back the node that was not compared",
          "present on node a, absent on node b",
          "Not compared: node c");
      assertThat(browser.text("main")).doesNotContain("from the majority");
      browser.inspect("tie");

      browser.click("Pause c");
      browser.confirm();
      browser.awaitText("main", "c is paused");
      fleet.apply("CREATE TABLE u ()").assertCommitted();
      fleet.startWorker(2);
      browser.click("Resume c");
      browser.confirm();
      browser.awaitText("main", "3 active");
      assertThat(fleet.node(2).has("u")).isTrue();
      browser.click("Check for drift");
      browser.awaitText(
          "main", "node a differs from the majority", "To mend it, run there", "DROP INDEX");
    }
  }

  @Test
  void theFileThatFailedIsNotBuriedAndAnyFileCanBeFound() throws IOException {
    try (Fleet fleet = Fleet.on(0)) {
      Path folder = Files.createDirectories(Cluster.folder());
      for (int i = 1; i <= 200; i++) {
        Files.writeString(
            folder.resolve("V" + i + "__step.sql"),
            i == 60 ? "SELECT 1 / 0" : "CREATE TABLE Thing_" + i + "_x ()");
      }
      assertThat(fleet.run("migrate", folder.toString()).exit()).isEqualTo(1);
      fleet.await("V200__step.sql").assertAborted();
      open(fleet, "");
      browser.awaitText(
          "section:last-child tbody tr:first-child",
          "V60__step.sql",
          "division by zero",
          "140 sagas behind it did not run");
      browser.awaitText("main", "1 to 20 of 60");
      browser.inspect("followers");
      browser.click("140 sagas behind it did not run");
      browser.awaitText("main", "V200__step.sql", "1 to 20 of 140");

      browser.click("aborted 141");
      browser.awaitText("[aria-current]", "aborted 141");
      browser.find("#search").sendKeys("THING_7_", Keys.ENTER);
      browser.awaitText("main", "1 saga found", "V7__step.sql");
      browser.paste("#search", "v150__");
      browser.click("Search");
      browser.click("V150__step.sql");
      browser.awaitText(".note", "Stopped by: V60__step.sql");
      assertThat(browser.text("main")).doesNotContain("Edit and submit again");

      open(fleet, "/migrations");
      browser.awaitText(
          "main",
          "V60__step.sql has failed on node a at line 1: division by zero",
          "59 applied",
          "140 files did not run");
      assertThat(browser.text("main")).doesNotContain("V200");
      browser.inspect("migrations");
      browser.find("#name").sendKeys("v3_");
      browser.awaitText("tbody tr:only-child", "V3__step.sql", "applied");
    }
  }

  @Test
  void whatDoesNotExistIsNotFound() {
    try (Fleet fleet = Fleet.on(0)) {
      Remote typo = new Remote(fleet.server, fleet.name + "x");
      typo.run("cancel", "nothing");
      for (String page :
          List.of("x", "x/submit", "x/migrations", "/sagas/nothing", "/nothing", "/%", "%20")) {
        open(fleet, page);
        browser.awaitText("h1", "Not found");
      }
      browser.inspect("not-found");
    }
  }

  /** A request that waited for a change would take one of the browser's six connections. */
  @Test
  void eightTabsAllStayLiveWithNoRequestThatWaits() {
    try (Fleet fleet = Fleet.on(0)) {
      String first = browser.driver.getWindowHandle();
      List<String> tabs = new ArrayList<>();
      for (int i = 0; i < 8; i++) {
        tabs.add(browser.driver.switchTo().newWindow(WindowType.TAB).getWindowHandle());
        open(fleet, "");
        browser.awaitText("main", "1 active");
      }
      fleet.apply("SELECT 1", "--id", "news").assertCommitted();
      for (String tab : tabs) {
        browser.driver.switchTo().window(tab);
        browser.awaitText("main", "news");
        assertThat(
                (String)
                    browser.driver.executeScript(
                        "return performance.getEntriesByType('resource').map(each => each.name).join()"))
            .contains("/revision")
            .doesNotContain("wait=");
        browser.driver.close();
      }
      browser.driver.switchTo().window(first);
    }
  }
}
