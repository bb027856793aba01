package dev.lockstep.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

/** What the server finds, as the console and the commands both tell it. */
class FindingsTest extends ConsoleCase {
  @Test
  void aRestoredTenantIsLeftOutAndItsCommandRunsAsItIsPrinted() {
    try (Fleet fleet = Fleet.on(0)) {
      Database node = fleet.node(0);
      node.byHand(
          "DO $$ BEGIN FOR i IN 10..29 LOOP EXECUTE 'CREATE SCHEMA t_shop' || i; END LOOP; END $$");
      fleet.declareTenants("t_*");
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      Path dump = node.dumpSchema("t_shop17");
      fleet.apply("ALTER TABLE t ADD b int").assertCommitted();
      node.byHand("DROP SCHEMA t_shop17 CASCADE");
      node.psql(dump);

      open(fleet, "");
      browser.click("Check for drift");
      browser.awaitText(
          "main",
          "No drift: 1 node and 19 tenants",
          "Left out of sagas: tenant t_shop17 on a",
          "missing in tenant t_shop17 on a (not active)");
      assertThat(browser.text("main")).doesNotContain("by hand");
      assertThat(fleet.text("drift").exit()).isZero();
      Matcher command =
          Pattern.compile("lockstep (tenant add .* --adopt)")
              .matcher(browser.text("[role=status]"));
      assertThat(command.find()).isTrue();

      browser.find("#tenant").sendKeys("OP17", Keys.ENTER);
      browser.awaitText("[aria-label='List of tenants'] tr:only-child", "t_shop17", "unknown");
      Cli adopted =
          Cli.run(Cli.join(command.group(1).split(" "), "--at", "1", "--server", fleet.server));
      assertThat(adopted.exit()).as(adopted.toString()).isZero();
      assertThat(node.columns("t_shop17.t")).containsExactly("a", "b");
      browser.awaitText("[aria-label='List of tenants'] tr:only-child", "t_shop17", "active");
      browser.awaitText("main", "The fleet has changed since");
      browser.driver.navigate().refresh();
      browser.awaitText("[aria-label='List of tenants'] tr:only-child", "t_shop17");

      List<String> odd = IntStream.range(20, 28).mapToObj(i -> "t_shop" + i).toList();
      odd.forEach(tenant -> node.byHand("CREATE INDEX stray ON " + tenant + ".t (a)"));
      browser.click("Check for drift");
      browser.click("The 8 odd tenants");
      browser.awaitText("[aria-label='Odd tenants']", odd.toArray(String[]::new));
      browser.inspect("odd-tenants");
    }
  }

  @Test
  void aTieStaysOneWhenASideIsPausedAndANodeThatIsDownSaysWhy() {
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      fleet.node(0).byHand("CREATE INDEX stray ON t (a)");
      open(fleet, "");
      browser.click("Pause b");
      browser.confirm();
      browser.awaitText("main", "Node b is paused");
      browser.click("Check for drift");
      browser.awaitText("main", "a tie between a and b", "present on node a, absent on node b");
      assertThat(browser.text("main")).doesNotContain("from the majority", "CREATE INDEX");

      Database b = fleet.node(1);
      b.sibling("postgres").execute("ALTER DATABASE " + b.name() + " ALLOW_CONNECTIONS false");
      try {
        b.sibling("postgres")
            .query(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '"
                    + b.name()
                    + "'");
        fleet.awaitNode("b", "reason", "not currently accepting connections");
        browser.click("Resume b");
        browser.confirm();
        browser.awaitText(
            ".note",
            "Node b is down: ",
            "not currently accepting connections",
            "Its worker keeps trying");
        assertThat(browser.text("main")).doesNotContain("Start its worker");
        assertThat(fleet.text("nodes").out()).contains("Its worker keeps trying");
      } finally {
        b.sibling("postgres").execute("ALTER DATABASE " + b.name() + " ALLOW_CONNECTIONS true");
      }
    }
  }

  @Test
  void aFailureOfAnyHistoryIsAtTheTopUntilItsFileIsGone() throws IOException {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.node(0).byHand("CREATE SCHEMA t_1");
      fleet.declareTenants("t_*");
      Path folder = Files.createDirectories(Cluster.folder());
      Files.writeString(folder.resolve("V1__plans.sql"), "CREATE TABLE plans ();\n");
      Files.writeString(folder.resolve("V2__wrong.sql"), "SELECT 1;\nSELECT 1 / 0;\n");
      String[] migrate = {
        "migrate", folder.toString(), "--shared", "--history", "billing", "--group"
      };
      assertThat(fleet.run(migrate).exit()).isEqualTo(1);

      open(fleet, "/migrations");
      browser.awaitText(
          ".note.bad",
          "V2__wrong.sql has failed on node a at line 2: division by zero",
          "lockstep migrate --fleet " + fleet.name + " DIR --shared --history billing --group");
      browser.click("billing:V1__plans.sql..V2__wrong.sql");
      browser.awaitText("[aria-label=Group] tr:nth-child(2)", "V2__wrong.sql", "failed");
      browser.awaitText(".failing", "SELECT 1 / 0");
      browser.awaitText(
          ".note.bad",
          "line 2 of V2__wrong.sql",
          "lockstep migrate --fleet " + fleet.name + " DIR --shared --history billing --group");
      browser.inspect("group");
      browser.click("history billing");
      browser.awaitText("main", "Shared migrations", "2 failed");
      browser.awaitText("[aria-current]", "billing, shared");

      Files.delete(folder.resolve("V2__wrong.sql"));
      assertThat(fleet.run(migrate).exit()).isZero();
      browser.awaitText("main", "1 applied");
      assertThat(browser.text("main")).doesNotContain("failed", "V2__");
      browser.inspect("histories");
    }
  }
}
