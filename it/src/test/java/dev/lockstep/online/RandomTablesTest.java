package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.lockstep.connection.Db;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Generated tables and scripts, against psql. The property lockstep.seeds asks for more. */
@Tag("long")
@Tag("postgres")
class RandomTablesTest {
  private static final int SEEDS = Integer.getInteger("lockstep.seeds", Needs.SOAK ? 400 : 14);
  private static final String EXTENSIONS =
      "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext";

  @Test
  void allThatHangsOnATableSurvivesItsCopy() {
    Database oracle = Database.oracle();
    try (Fleet fleet = Fleet.on(0)) {
      Database node = fleet.node(0);
      Shop.setBig(fleet, 0, true);
      List<Database> both = List.of(node, oracle);
      both.forEach(each -> each.byHand(EXTENSIONS));
      for (int seed = 1; seed <= SEEDS; seed++) {
        RandomTables given = new RandomTables(seed);
        Path setup = ScriptFiles.of(given.setup);
        Path writes = ScriptFiles.of(given.writes);
        both.forEach(each -> each.psql(setup));
        String id = fleet.submit(given.script, "--online", "--hold");
        Cli staged =
            Wait.until()
                .until(
                    () -> fleet.run("status", id),
                    status -> status.at("/state").matches("held|aborted"));
        assertThat(staged.at("/state"))
            .as("seed %d%n%s%s%s", seed, staged.json().path("error"), given.setup, given.script)
            .isEqualTo("held");
        both.forEach(each -> each.psql(writes));
        Shop.approve(fleet, id).assertCommitted();
        Shop.psql(oracle, given.script);
        assertThatCode(() -> Shop.assertSame(node, oracle, "g"))
            .as("seed %d", seed)
            .doesNotThrowAnyException();
        both.forEach(each -> each.execute("DROP SCHEMA " + Db.name(given.schema) + " CASCADE"));
      }
    }
  }
}
