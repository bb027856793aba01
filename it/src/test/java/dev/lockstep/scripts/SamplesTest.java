package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Public sample databases, on three nodes of which one is a stock PostgreSQL. */
@Tag("postgres")
class SamplesTest {
  @AutoClose private final Fleet fleet = Fleet.ofThree();

  @Test
  @Tag("superuser")
  void loadsPagilaAsPsqlDoes() {
    Database oracle = Database.oracle();
    for (String part : List.of("schema", "data")) {
      Path script = Needs.sample("pagila/pagila-" + part + ".sql");
      oracle.psql(script);
      assertThat(fleet.apply(script).assertCommitted().ofNodes("commit"))
          .containsExactly("two-phase", "two-phase", "leased");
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
    String id = fleet.run("submit", script.toString()).at("/id");
    Wait.until(
        "the saga has ended",
        () -> {
          assertThat(fleet.nodes).allMatch(node -> node.sibling("chinook").exists());
          return fleet.run("status", id).at("/state").matches("committed|aborted");
        });
    fleet.await(id).assertCommitted();
    assertThat(fleet.leaks()).isEmpty();
    fleet.nodes.forEach(node -> assertThat(node.sibling("chinook").dump()).isEqualTo(expected));
  }
}
