package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Public sample databases, on three nodes of which one is a stock PostgreSQL. */
@Tag("postgres")
@Tag("long")
@OnBothLogs
class SamplesTest {
  @AutoClose private final Fleet fleet;
  private final Layout layout;

  SamplesTest(Layout layout) {
    this.layout = layout;
    fleet = layout.fleet(0, 1, 2);
  }

  @Test
  @Tag("superuser")
  void loadsPagilaAsPsqlDoes() {
    Database oracle = Database.oracle();
    for (String part : List.of("schema", "data")) {
      Path script = Needs.sample("pagila/pagila-" + part + ".sql");
      oracle.psql(script);
      assertThat(fleet.apply(script).assertCommitted().ofNodes("commit"))
          .isEqualTo(layout.commitModes(0, 1, 2));
    }
    fleet.assertEquals(oracle);
  }

  @Test
  void loadsChinookAndThenReplacesIt() {
    Path script = Needs.sample("chinook/Chinook_PostgreSql.sql");
    Database oracle = Database.oracle();
    oracle.psql(script);
    String expected = oracle.sibling("chinook").dump();
    fleet.apply(script).assertCommitted();
    fleet.nodes.forEach(node -> assertThat(node.sibling("chinook").dump()).isEqualTo(expected));

    fleet.nodes.forEach(node -> node.sibling("chinook").execute("DELETE FROM playlist_track"));
    CompletableFuture<Cli> saga = fleet.applyMeanwhile(script);
    Wait.until(
        "the saga has ended",
        () -> {
          assertThat(fleet.nodes).allMatch(node -> node.sibling("chinook").exists());
          return saga.isDone();
        });
    saga.join().assertCommitted();
    assertThat(fleet.leaks()).isEmpty();
    fleet.nodes.forEach(node -> assertThat(node.sibling("chinook").dump()).isEqualTo(expected));
  }
}
