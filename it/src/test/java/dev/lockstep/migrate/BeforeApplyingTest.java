package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code --check}, {@code --dry-run} and {@code --hold}. */
class BeforeApplyingTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  private final Path folder =
      Folders.of("V1__table.sql | CREATE TABLE t (a int)\nV3__row.sql | INSERT INTO t VALUES (3)");

  @Test
  void checkFailsForEachFaultAndChangesNothing() throws IOException {
    assertThat(migrate("--check").exit()).isZero();
    assertThat(fleet.node(0).has("t")).isFalse();
    migrate();
    Folders.add(folder, "V4__bad.sql | SELECT 1 / 0\nV5__next.sql |");
    migrate();
    assertThat(check()).isEqualTo("1 The check failed: 1 failed.");
    Folders.add(folder, "V2__late.sql |\nV3__row.sql | SELECT 3");
    Files.delete(folder.resolve("V1__table.sql"));
    assertThat(check()).isEqualTo("1 The check failed: 1 late, 1 edited, 1 failed, 1 missing.");
  }

  @Test
  void aTargetBelowTheFleetIsNotUpToDate() {
    migrate();
    Cli result = migrate("--target", "1");
    assertThat(result.exit() + result.at("/state") + result.at("/summary"))
        .startsWith("0past-target")
        .contains("V3__row.sql");
    assertThat(migrate("--target", "3").at("/state")).isEqualTo("up-to-date");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      SET search_path = ''; CREATE TEMP TABLE x () | CREATE TEMP TABLE x (); TABLE t | 4 |
      SELECT 1 | CREATE INDEX CONCURRENTLY ON t (a) | 3 | V5__b.sql
      CREATE SEQUENCE s | SELECT setval('s', 5) | 3 | V5__b.sql
      ALTER TYPE mood ADD VALUE 'glad' | SELECT 'glad'::mood | 3 | V5__b.sql
      ALTER TABLE t ADD UNIQUE (a) INITIALLY DEFERRED; INSERT INTO t VALUES (3); DELETE FROM t WHERE ctid = '(0,1)' | ALTER TABLE t ADD b int | 4 |
      """)
  void aDryRunGoesAsFarAsOneTransactionCan(
      String fourth, String fifth, int rehearsed, String stoppedAt) {
    fleet.apply("CREATE TYPE mood AS ENUM ('sad')").assertCommitted();
    Folders.add(folder, "V4__a.sql | " + fourth + "\nV5__b.sql | " + fifth);
    Cli result = migrate("--dry-run");
    assertThat(
            result.exit()
                + " "
                + result.json().path("rehearsed").size()
                + " "
                + result.at("/stoppedAt"))
        .as(result.toString())
        .isEqualTo("0 " + rehearsed + " " + stoppedAt);
    assertThat(fleet.nodes).noneMatch(node -> node.has("t"));
    assertThat(migrate().json().path("applied")).hasSize(4);
  }

  @Test
  void aDryRunNamesTheFileThatFailsAndRecordsNoBaseline() {
    fleet.node(0).byHand("CREATE TABLE t (a int)");
    fleet.node(1).byHand("CREATE TABLE t (a int CHECK (a < 4))");
    Folders.add(folder, "V4__rows.sql | SELECT 1;~INSERT INTO t VALUES (4)");
    Cli result = migrate("--dry-run", "--baseline", "1");
    assertThat(
            result.exit()
                + " "
                + result.at("/error/node")
                + " "
                + result.at("/error/file")
                + ":"
                + result.at("/error/line"))
        .isEqualTo("1 b " + folder.resolve("V4__rows.sql") + ":2");
    assertThat(migrate("--list").json().findValuesAsText("state")).containsOnly("pending");
    assertThat(fleet.node(0).query("TABLE t")).isEmpty();
  }

  @Test
  void oneApprovalLetsAHeldRunGoAndOneCancelEndsIt() {
    assertThat(fleet.run("cancel", migrate("--hold", "--detach").at("/id")).exit()).isZero();
    fleet.await("V3__row.sql").assertAborted();
    Cli held = migrate("--hold");
    assertThat(held.exit() + held.at("/state")).isEqualTo("0held");
    assertThat(migrate("--hold").at("/id")).isEqualTo(held.at("/id"));
    Folders.add(folder, "V4__more.sql |");
    migrate("--hold").assertStopped(2, "is held already");
    assertThat(fleet.nodes).noneMatch(node -> node.has("t"));
    fleet.run("approve", held.at("/id"));
    fleet.await("V3__row.sql@2").assertCommitted();
    fleet.nodes.forEach(node -> assertThat(node.query("TABLE t")).containsExactly("3"));
  }

  @Test
  void aHoldBehindFilesThatAreNotHeldIsRefused() {
    fleet.installGate(0);
    Folders.add(folder, "V2__slow.sql | SELECT gate()");
    migrate("--detach", "--target", "2");
    migrate("--hold").assertStopped(2, "is queued already and not held");
    fleet.openGate(0, false);
    fleet.await("V2__slow.sql").assertCommitted();
  }

  private String check() {
    Cli result = migrate("--check");
    return result.exit() + " " + result.at("/summary");
  }

  private Cli migrate(String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", folder.toString()}, flags));
  }
}
