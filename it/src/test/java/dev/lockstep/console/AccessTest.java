package dev.lockstep.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.events.Tls;
import dev.lockstep.harness.Browser;
import dev.lockstep.harness.Certificates;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Manual;
import dev.lockstep.harness.Nginx;
import dev.lockstep.http.Access;
import dev.lockstep.http.Api;
import dev.lockstep.http.Permission;
import dev.lockstep.http.User;
import dev.lockstep.schemas.Declare;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.Keys;
import org.openqa.selenium.chrome.ChromeDriver;

/** Who uses the console, and from where. */
class AccessTest extends ConsoleCase {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);
  private final Map<String, User> users = new ConcurrentHashMap<>();

  @Test
  void eachUserGetsOnlyTheButtonsThatWorkAndCanSignOut() throws Exception {
    Cluster.shared().orchestrator.request(fleet.name, new Declare(List.of(), null, null, true));
    user("alice", Permission.SUBMIT, Permission.APPROVE);
    user("bob", Permission.APPROVE);
    try (Api api = serve(null)) {
      browser.open(api.url() + "/#/fleets/" + fleet.name);
      browser.inspect("sign-in");
      browser.find("#token").sendKeys("guess", Keys.ENTER);
      browser.awaitText("main", "That token is wrong");
      signIn(browser, "alice");
      browser.click("Submit a script");
      browser.find("#sql").sendKeys("CREATE TABLE t ()");
      browser.find("#id").sendKeys("hers", Keys.ENTER);
      browser.click("Submit to " + fleet.name);
      browser.awaitText("main", "by alice", "another user must approve it");
      assertThat(buttons()).contains("Cancel").doesNotContain("Approve");

      browser.click("Sign out");
      signIn(browser, "reader");
      browser.awaitText("header", "read-only");
      browser.awaitText("main", "needs the permission approve");
      assertThat(buttons()).containsExactly("Export", "Download");
      browser.click(fleet.name);
      browser.awaitText("main", "2 active");
      assertThat(buttons()).containsExactly("Migrations", "Check for drift", "Search");

      browser.click("Sign out");
      browser.find("#token");
      assertThat(browser.driver.executeScript("return sessionStorage.length")).isEqualTo(0L);
      signIn(browser, "bob");
      browser.click("hers");
      browser.click("Approve");
      browser.confirm();
      browser.awaitText("main", "by alice, approved by bob", "Committed as version 1");
      assertThat(fleet.node(1).has("t")).isTrue();

      users.clear();
      browser.awaitText("main", "or has been withdrawn");
    }
  }

  @Test
  void statusAndApprovalFitAPhone() {
    String id = "V20300131020000__a_migration_with_a_very_long_name_and_no_blank_in_it.sql";
    fleet.apply("CREATE TABLE t (a int, b int)").assertCommitted();
    fleet.submit("ALTER TABLE t DROP b; -- " + "x".repeat(200), "--hold", "--id", id);
    try (Browser phone = new Browser("chromium")) {
      ((ChromeDriver) phone.driver)
          .executeCdpCommand(
              "Emulation.setDeviceMetricsOverride",
              Map.of("width", 360, "height", 740, "deviceScaleFactor", 1, "mobile", true));
      phone.open(fleet.server + "/#/fleets/" + fleet.name);
      phone.awaitText("main", "Waits for an approval");
      phone.inspect("phone-fleet");
      phone.click(id);
      phone.awaitText("main", "breaks-clients", "After input");
      phone.inspect("phone-saga");
      assertThat(phone.isInView("button.primary")).isTrue();
      phone.click("Approve");
      phone.confirm();
      phone.awaitText(".note", "Committed as version 2");
      phone.inspect("phone-committed");
    }
    assertThat(fleet.node(0).columns("t")).containsExactly("a");
  }

  @Test
  void aScriptIsSubmittedAndApprovedByKeyboardAlone() throws IOException {
    try (Api api = serve(tls())) {
      browser.open(api.url());
      byKeyboard(browser);
    }
  }

  /**
   * The first is nginx's default, which puts its own Host in the request. The second is the
   * manual's.
   */
  @ParameterizedTest
  @CsvSource({"firefox, false", "chromium, true"})
  void itWorksUnderAPrefixBehindNginxAndSaysWhenThatHasNoAnswer(String name, boolean asInTheManual)
      throws IOException {
    String directives =
        asInTheManual
            ? Manual.block("guides/console.md", "proxy_pass")
                .replaceAll("(?m)^.*(location|proxy_pass|}).*$", "")
            : "";
    try (Browser own = new Browser(name);
        Services services = new Services()) {
      Api api = services.add(serve(null));
      Nginx nginx = services.add(new Nginx(api.url(), directives));
      own.open(nginx.url);
      byKeyboard(own);
      own.inspect("behind-nginx-" + name);
      Cli listed =
          new Launched(
                  Map.of(
                      "LOCKSTEP_TOKEN", "root", "LOCKSTEP_CA_FILE", nginx.certificate.toString()),
                  "list",
                  "--server",
                  nginx.url,
                  "--fleet",
                  fleet.name)
              .awaitExit();
      assertThat(listed.out()).contains("committed");
      api.close();
      own.awaitText("#stale", "Cut off", "status 502");
    }
  }

  private void byKeyboard(Browser own) {
    own.find("#token");
    own.press("root", Keys.ENTER);
    for (String link : List.of(fleet.name, "Submit a script")) {
      own.tabTo(link);
      own.press(Keys.ENTER);
    }
    own.tabTo("sql");
    own.press("CREATE TABLE t ()");
    own.tabTo("hold");
    own.press(Keys.SPACE);
    for (String button : List.of("Show the plan", "Submit to " + fleet.name, "Approve")) {
      own.tabTo(button);
      own.press(Keys.ENTER);
    }
    own.confirm();
    own.awaitText(".note", "Committed as version 1");
    assertThat(fleet.nodes).allMatch(node -> node.has("t"));
  }

  private Api serve(SSLContext tls) {
    Api api = new Api(Ports.loopback(0), new Access("root", "reader", tls, () -> users));
    api.serve(Cluster.shared().orchestrator, Cluster.shared().hosting);
    return api;
  }

  private static SSLContext tls() {
    Path certificate = Cluster.folder();
    Path key = Cluster.folder();
    Certificates.selfSigned(certificate, key);
    return Tls.forServer(certificate, key);
  }

  private void user(String name, Permission... permissions) {
    users.put(User.hash(name), new User(name, Map.of(fleet.name, Set.of(permissions))));
  }

  private static void signIn(Browser own, String token) {
    own.find("#token").sendKeys(token, Keys.ENTER);
  }

  private static List<String> buttons() {
    return browser.text("main button:not(.link), main a.button").lines().toList();
  }

  @Test
  void aLateApprovalOfATrialsStartDoesNotGiveItToEveryNode() throws Exception {
    Cluster.shared().orchestrator.request(fleet.name, new Declare(List.of(), null, null, true));
    user("alice", Permission.SUBMIT);
    user("bob", Permission.APPROVE);
    try (Api api = serve(null)) {
      String sagas = api.url() + "/v1/fleets/" + fleet.name + "/sagas";
      Http.call(
          sagas,
          "{\"id\": \"try\", \"sql\": \"CREATE TABLE t ()\", \"canary\": [\"a\"], \"undo\": \"DROP TABLE t\"}",
          "Authorization",
          "Bearer alice");
      browser.open(api.url() + "/#/fleets/" + fleet.name + "/sagas/try");
      signIn(browser, "bob");
      browser.click("Approve");
      Http.call(sagas + "/try/approve", "", "Authorization", "Bearer bob");
      fleet.awaitStatus("try", "/state", "trial");
      assertThat(browser.confirm()).contains("lets the trial begin");
      browser.awaitText("[role=alert]", "this approval was meant for another");
      assertThat(fleet.node(1).has("t")).isFalse();
      fleet.run("cancel", "try");
      fleet.await("try").assertAborted();
    }
  }
}
