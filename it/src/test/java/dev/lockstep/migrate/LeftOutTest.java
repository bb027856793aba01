package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What a deploy is told when it has not done all that it seems to have. */
class LeftOutTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);
  private final Path files = Folders.of("V1__t.sql | CREATE TABLE t ()");

  @Test
  void migrateNamesAPausedNodeAndRequireAllRefusesIt() {
    assertThat(migrate("--require-all").json().path("leftOut").toString()).isEqualTo("[]");
    fleet.alter("pause", "b");
    Cli idle = migrate();
    assertThat(idle.exit() + idle.json().path("leftOut").toString() + idle.at("/summary"))
        .startsWith("0[\"b\"]")
        .contains("Left out: b");
    migrate("--require-all").assertStopped(2, "node b is paused");

    Folders.add(files, "V2__u.sql | CREATE TABLE u ()");
    assertThat(migrate("--require-all").assertStopped(2, "nothing was applied").at("/leftOut/0"))
        .isEqualTo("b");
    fleet.apply("CREATE TABLE u ()", "--require-all").assertStopped(2, "node b is paused");
    assertThat(fleet.node(0).has("u")).isFalse();
    assertThat(migrate().at("/leftOut/0")).isEqualTo("b");
    assertThat(fleet.nodes).extracting(node -> node.has("u")).containsExactly(true, false);
  }

  @Test
  void aRepeatedIdWithOtherFlagsSaysThatTheyAreIgnored() {
    fleet.submit("SELECT 1", "--id", "x", "--at", "2999-01-01T00:00Z");
    assertThat(
            fleet
                .run("submit", "-c", "SELECT 1", "--id", "x", "--at", "2999-01-01T00:00Z")
                .json()
                .path("warnings"))
        .isEmpty();
    Cli again = fleet.run("submit", "-c", "SELECT 1", "--id", "x", "--hold");
    assertThat(again.exit() + again.at("/at") + again.at("/warnings/0"))
        .startsWith("02999")
        .contains("another --at and --hold");
    fleet.run("cancel", "x");
    assertThat(fleet.apply("SELECT 1", "--id", "x").at("/warnings/0")).contains("another --at;");
  }

  @Test
  void aScriptCannotPassForACancel() {
    Folders.add(files, "V2__u.sql | DO $$ BEGIN RAISE 'cancelled on request'; END $$");
    assertThat(migrate().at("/summary")).contains("V2__u.sql failed");
  }

  private Cli migrate(String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", files.toString()}, flags));
  }
}
