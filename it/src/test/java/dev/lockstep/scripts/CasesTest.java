package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Small scripts that break other tools. */
@Tag("postgres")
@OnBothLogs
class CasesTest {
  @AutoClose private final Fleet fleet;
  private final Layout layout;

  CasesTest(Layout layout) {
    this.layout = layout;
    fleet = layout.fleet(0, 1, 2);
  }

  @BeforeEach
  void setUp() {
    fleet.apply(ScriptFiles.ofCase("setup")).assertCommitted();
  }

  @ParameterizedTest
  @ValueSource(strings = {"as it is", "with CRLF", "with a byte order mark"})
  void splitsAsPsqlDoes(String saved) throws IOException {
    String sql = Files.readString(ScriptFiles.ofCase("splitting"));
    String variant =
        saved.contains("CRLF")
            ? sql.replace("\n", "\r\n")
            : saved.contains("mark") ? "\uFEFF" + sql : sql;
    fleet.apply(ScriptFiles.of(variant)).assertCommitted();
    String expected = oracle("splitting", "-1").dump();
    fleet.nodes.forEach(node -> assertThat(node.dump().replace("\r\n", "\n")).isEqualTo(expected));
  }

  @Test
  void absorbsTheScriptsOwnCommit() {
    fleet.apply(ScriptFiles.ofCase("own-commit")).assertAborted("22012", 4);
    assertThat(fleet.nodes).noneMatch(node -> node.has("first_half"));
  }

  @Test
  void swapsIndexes() {
    fleet.apply(ScriptFiles.ofCase("index-swap")).assertCommitted();
    assertThat(fleet.leaks()).isEmpty();
    fleet.assertEquals(oracle("index-swap"));
  }

  @Test
  void keepsTheOldIndexWhenOneNodeHasADuplicate() {
    fleet.node(1).byHand("INSERT INTO orders VALUES (3, 7, '2026-01-01')");
    Cli result = fleet.apply(ScriptFiles.ofCase("index-swap")).assertAborted("23505", 2);
    assertThat(result.at("/error/node")).isEqualTo("b");
    assertThat(result.at("/error/message"))
        .isEqualTo("could not create unique index \"orders_customer\"");
    assertThat(fleet.leaks()).isEmpty();
    for (Database node : fleet.nodes) {
      assertThat(node.query("SELECT indexdef FROM pg_indexes WHERE tablename = 'orders'"))
          .containsExactly("CREATE INDEX orders_customer ON public.orders USING btree (customer)");
    }
  }

  @Test
  void refusesAnIndexAfterAChangeUnlessInSteps() {
    assertThat(
            fleet
                .apply(ScriptFiles.ofCase("index-after-change"))
                .assertStopped(2, "--steps")
                .at("/error/line"))
        .isEqualTo("3");
    fleet.apply(ScriptFiles.ofCase("index-after-change"), "--steps").assertCommitted();
    fleet.assertEquals(oracle("index-after-change"));
  }

  @Test
  void leasesWhatCannotBePreparedUnlessTwoPhaseIsDemanded() {
    fleet.apply(ScriptFiles.ofCase("unpreparable"), "--commit", "two-phase").assertAborted();
    assertThat(fleet.nodes).noneMatch(node -> node.has("customers"));
    Cli result = fleet.apply(ScriptFiles.ofCase("unpreparable")).assertCommitted();
    assertThat(result.ofNodes("commit")).containsOnly("leased");
    if (layout == Layout.SERVER) {
      assertThat(result.at("/nodes/0/why")).startsWith("cannot PREPARE");
      assertThat(result.at("/nodes/2/why")).contains("max_prepared_transactions");
    }
    fleet.assertEquals(oracle("unpreparable"));
  }

  @Test
  void usesANewEnumValueOnlyInSteps() {
    assertThat(
            fleet
                .apply(ScriptFiles.ofCase("enum-then-use"))
                .assertAborted("55P04", 2)
                .at("/error/hint"))
        .contains("--steps");
    fleet.apply(ScriptFiles.ofCase("enum-then-use"), "--steps").assertCommitted();
    fleet.assertEquals(oracle("enum-then-use"));
  }

  @Test
  void createsATenantWholeOrLeavesARivalUntouched() {
    Database rival = fleet.node(1).sibling("Acme Ltd");
    fleet.node(1).execute("CREATE DATABASE \"Acme Ltd\"");
    rival.execute("CREATE TABLE theirs ()");
    fleet.apply(ScriptFiles.ofCase("tenant")).assertAborted("42P04", 2);
    assertThat(rival.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
        .containsExactly("theirs");
    assertThat(fleet.nodes)
        .allMatch(
            node -> node.query("SELECT 1 FROM pg_roles WHERE rolname = 'acme_owner'").isEmpty());
    assertThat(fleet.leaks()).isEmpty();

    fleet.node(1).execute("DROP DATABASE \"Acme Ltd\"");
    CompletableFuture<Cli> saga = fleet.applyMeanwhile(ScriptFiles.ofCase("tenant"));
    Database tenant = fleet.node(0).sibling("Acme Ltd");
    Wait.until().pollInterval(Duration.ofMillis(1)).until(tenant::exists);
    assertThat(tenant.has("named_item")).isTrue();
    saga.join().assertCommitted();
    assertThat(fleet.nodes)
        .allMatch(
            node ->
                node.query("SELECT datdba::regrole FROM pg_database WHERE datname = 'Acme Ltd'")
                    .equals(List.of("acme_owner")));
    String expected = oracle("tenant").sibling("Acme Ltd").dump();
    fleet.nodes.forEach(node -> assertThat(node.sibling("Acme Ltd").dump()).isEqualTo(expected));
    // The servers are shared with this test's run on the other log.
    Stream.concat(fleet.nodes.stream(), Stream.of(Database.oracle()))
        .forEach(node -> node.byHand("DROP DATABASE \"Acme Ltd\" (FORCE)", "DROP ROLE acme_owner"));
  }

  @Test
  void keepsAnIndexThatWasThereBeforeWhenTheBuildFailsElsewhere() {
    fleet.node(0).byHand("CREATE UNIQUE INDEX by_id ON orders (id)");
    fleet.node(2).byHand("INSERT INTO orders VALUES (1)");
    fleet
        .apply("CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS by_id ON orders (id)")
        .assertAborted("23505", 1);
    assertThat(fleet.nodes)
        .extracting(node -> node.has("by_id"))
        .containsExactly(true, false, false);
  }

  private static Database oracle(String name, String... flags) {
    Database oracle = Database.oracle();
    oracle.psql(ScriptFiles.ofCase("setup"));
    oracle.psql(ScriptFiles.ofCase(name), flags);
    return oracle;
  }
}
