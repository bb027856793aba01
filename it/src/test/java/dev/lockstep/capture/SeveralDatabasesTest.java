package dev.lockstep.capture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Needs;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A process of its own, because only that can be given variables. */
class SeveralDatabasesTest {
  @Test
  void aCommandThatMigratesTwoIsRefused() throws Exception {
    String psql = Needs.program("psql") + " -X ";
    Project project =
        new Project(
            psql
                + "-c 'CREATE TABLE item ()' && "
                + psql
                + "$CACHE_URL -c 'CREATE TABLE entry ()'");
    String[] launcher = {
      "env",
      "CACHE_URL=" + Database.oracle().url(),
      Path.of("../lockstep").toAbsolutePath().toString()
    };
    Programs.Result result = Programs.run(List.of(Cli.join(launcher, project.captureArguments())));
    assertThat(result.output())
        .contains("it migrates several databases, those of DATABASE_URL, CACHE_URL");
    assertThat(result.succeeded()).isFalse();
    assertThat(project.files()).isEmpty();
  }
}
