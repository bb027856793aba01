package dev.lockstep.gate;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Folders;
import dev.lockstep.hazard.Hazard;
import java.net.URI;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code plan} as a step of a pipeline. */
class PipelineTest {
  private final Path folder =
      Folders.of(
          """
      V1__old.sql | DROP VIEW old
      V2__a, 100% b.sql | -- lockstep: allow data-loss~TRUNCATE t;~CREATE INDEX ON "u~::error::x" (a);~ALTER TABLE u RENAME c TO d
      """);

  @Test
  void githubGetsOneAnnotationForEachHazard() {
    Cli plan = plan("github");
    assertThat(plan.exit()).isEqualTo(1);
    assertThat(plan.out().lines())
        .satisfiesExactly(
            allowed ->
                assertThat(allowed)
                    .startsWith("::notice ")
                    .contains("V2__a%2C 100%25 b.sql,line=2,"),
            failing ->
                assertThat(failing)
                    .startsWith("::error ")
                    .contains(
                        ",line=3,title=lockstep blocking-index::", "u%0A::error::x", "%0ASafer: "),
            other -> assertThat(other).startsWith("::warning ").contains(",line=5,"));
  }

  @Test
  void sarifHasLevelsPlacesAndSuppressions() {
    JsonNode results = plan("sarif").json().at("/runs/0/results");
    assertThat(
            results
                .valueStream()
                .map(
                    result ->
                        Stream.of(
                                "/ruleId",
                                "/level",
                                "/locations/0/physicalLocation/region/startLine",
                                "/suppressions/0/kind")
                            .map(pointer -> result.at(pointer).asText())
                            .collect(Collectors.joining(" "))
                            .strip()))
        .containsExactly(
            "data-loss warning 2 inSource", "blocking-index error 3", "breaks-clients warning 5");
    assertThat(
            Path.of(
                URI.create(
                    results.at("/0/locations/0/physicalLocation/artifactLocation/uri").asText())))
        .exists();
  }

  @Test
  void aRefusalIsReportedAtItsLine() {
    Folders.add(folder, "V3__x.sql | DO $$ BEGIN~COMMIT; END $$");
    assertThat(plan("github").assertStopped(2, "cannot COMMIT").out())
        .startsWith("::error ")
        .contains("V3__x.sql,line=2,");
    assertThat(plan("sarif").at("/runs/0/results/0/ruleId")).isEqualTo("refused");
  }

  @Test
  void anAllowedHazardPassesAndAnIdleAllowanceIsNamed() {
    Folders.add(folder, "V3__x.sql | -- lockstep: allow data-loss~SELECT 1");
    Cli plan = Cli.run("plan", "--from", "2", "--fail-on", "data-loss", folder.toString());
    assertThat(plan.exit() + plan.out())
        .startsWith("0")
        .contains("Allowed hazard data-loss", "V3__x.sql, line 2: data-loss is allowed, but");
  }

  @Test
  void aCallbackIsHeldAgainstTheGateOnce() {
    Folders.add(folder, "afterEachMigrate.sql | TRUNCATE audit");
    assertThat(Cli.run("plan", "--fail-on", "data-loss", folder.toString()).out())
        .containsOnlyOnce("afterEachMigrate.sql:1")
        .contains("Failed: 1 hazard");
  }

  @Test
  void theHelpListsEveryType() {
    assertThat(Cli.run("plan", "--help").out().replaceAll("\\s", ""))
        .contains(Hazard.Type.all().replace(" ", ""));
  }

  private Cli plan(String report) {
    return Cli.run(
        "plan",
        "--from",
        "2",
        "--fail-on",
        "data-loss,blocking-index",
        "--report",
        report,
        folder.toString());
  }

  @Test
  void droppingATableOrAColumnIsDataLoss() {
    Folders.add(folder, "V3__x.sql | DROP TABLE t;~ALTER TABLE u DROP d");
    Cli plan = Cli.run("plan", "--from", "3", "--fail-on", "data-loss", folder.toString());
    assertThat(plan.exit() + plan.out()).startsWith("1").contains("Failed: 2 hazards");
  }
}
