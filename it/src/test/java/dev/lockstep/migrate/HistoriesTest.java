package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Several teams, each with a folder and versions of its own. */
@Tag("postgres")
@OnBothLogs
class HistoriesTest {
  @AutoClose private final Fleet fleet;
  private final Path shop =
      Folders.of(
          "V1__init.sql | CREATE TABLE orders ()\nV5__more.sql | CREATE TABLE items ()\nU5__more.sql | DROP TABLE items");
  private final Path billing =
      Folders.of("V1__init.sql | CREATE TABLE invoices ()\nU1__init.sql | DROP TABLE invoices");

  HistoriesTest(Layout layout) {
    fleet = layout.fleet(0, 2);
  }

  @Test
  void twoTeamsRunAtOnceAndNeitherSeesTheOthersVersions() {
    Unchecked.together(
        List.of(
            () -> assertApplies(2, shop), () -> assertApplies(1, billing, "--history", "billing")));
    assertApplies(
        1,
        Folders.add(billing, "V2__tax.sql | CREATE TABLE tax ()\nU2__tax.sql | DROP TABLE tax"),
        "--history",
        "billing");
    assertThat(migrate(billing, "--history=billing", "--list").json().findValuesAsText("name"))
        .containsExactly("V1__init.sql", "V2__tax.sql");
    assertThat(migrate(shop, "--history=default", "--check").exit()).isZero();

    assertApplies(1, Folders.add(shop, "V6__last.sql | CREATE TABLE last ()"));
    assertThat(
            fleet
                .run("undo", billing.toString(), "--history=billing", "--to", "none")
                .json()
                .path("undone"))
        .hasSize(2);
    assertThat(fleet.nodes).allMatch(node -> node.has("last") && !node.has("invoices"));
    assertApplies(2, billing, "--history", "billing");
    migrate(Folders.add(billing, "V1.5__late.sql | SELECT 1"), "--history=billing")
        .assertStopped(2, "--out-of-order");
    fleet.assertAlike();
    assertThat(fleet.node(0).ledger()).contains("V1__init.sql", "billing:V1__init.sql");
  }

  @Test
  void aForgottenOrMisspeltNameRunsNothingTwice() {
    assertApplies(1, billing, "--history", "billing");
    migrate(billing).assertStopped(2, "give --history billing");
    migrate(billing, "--history", "Billing").assertStopped(2, "give --history billing");
    migrate(billing, "--history", "a b").assertStopped(2, "a history's name");
    assertThat(fleet.node(0).ledger()).hasSize(1);
  }

  @Test
  void eachImportsAndKeepsATableOfItsOwn() {
    fleet.nodes.forEach(node -> RealTools.flyway(node, shop).load().migrate());
    assertApplies(0, shop, "--import", "--keep-history-table");
    migrate(billing, "--history=billing", "--keep-history-table")
        .assertStopped(2, "history default keeps the table");
    assertApplies(
        1, billing, "--history=billing", "--keep-history-table", "--history-table=billing_history");
    RealTools.flyway(fleet.node(1), shop).load().validate();
    RealTools.flyway(fleet.node(1), billing).table("billing_history").load().validate();
  }

  private void assertApplies(int files, Path folder, String... flags) {
    Cli run = migrate(folder, flags);
    assertThat(run.exit() + " " + run.json().path("applied").size())
        .as(run.toString())
        .isEqualTo("0 " + files);
  }

  private Cli migrate(Path folder, String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", folder.toString()}, flags));
  }
}
