package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A server whose {@code lc_messages} is not English. */
class LanguageTest {
  private final Database node = Database.create(Cluster.server(0));
  @AutoClose private final Fleet fleet = new Fleet(List.of(node));

  @Test
  void errorsAreToldApartInAnyLanguage() {
    Needs.that(
        Unchecked.get(() -> Programs.run(List.of("locale", "-a"))).output().contains("de_DE.utf8"),
        "the locale de_DE.UTF-8");
    node.execute("ALTER DATABASE " + node.name() + " SET lc_messages = 'de_DE.UTF-8'");
    fleet.startWorker(0);

    Cli timeout =
        fleet.apply("SET statement_timeout = 50;\nSELECT pg_sleep(60)").assertAborted("57014", 2);
    assertThat(timeout.at("/round")).isEqualTo("1");
    Needs.that(
        !timeout.at("/error/message").contains("statement timeout"),
        "a PostgreSQL with translations");
    fleet.apply("DO $$ BEGIN\nPERFORM 1;\nPERFORM 1 / 0;\nEND $$").assertAborted("22012", 3);
    fleet
        .apply("CREATE TABLE t2 (a int);\nCOPY t2 FROM stdin;\n1\n2\nx\n\\.\n")
        .assertAborted("22P02", 5);

    String id = fleet.submit("SELECT pg_sleep(60)");
    Wait.until("it sleeps", () -> node.isRunning("pg_sleep(60)"));
    node.query(
        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query = 'SELECT pg_sleep(60)'");
    fleet.awaitStatus(id, "/round", "2");
    fleet.run("cancel", id);
    assertThat(fleet.await(id).assertAborted().at("/cancelled")).isEqualTo("true");
  }
}
