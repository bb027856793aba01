package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.setup.Services;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A server of format 2 has changed tables online by staging columns in them, and is killed. */
@Tag("deployment")
class MovedColumnsUpgradeTest {
  private static final String BIG = "SET lockstep.big_table = 0;";
  private static final String FILL =
      "ALTER TABLE orders ADD c int; UPDATE orders SET c = total; CREATE INDEX by_c ON orders (c); ALTER TABLE items ALTER count TYPE int";
  private static final String IN_PLACE =
      "CREATE INDEX by_state ON orders (state); ALTER TABLE orders ADD CHECK (total >= 0), ADD FOREIGN KEY (customer) REFERENCES customers ON DELETE CASCADE";

  @AutoClose private final Services services = new Services();
  private final String listen = "127.0.0.1:" + Ports.free();

  private final Database moved = Database.create(Cluster.server(0));
  private final Database held = Database.create(Cluster.server(2));

  @Test
  void aJoiningNodeGetsTheMovedColumnsAndWhatWasStagedIsEnded() throws Exception {
    Path launcher = Needs.release(2);
    String schema = Files.readString(Path.of("src/test/resources/online/shop.sql"));
    String config =
        ScriptFiles.of(
                "fleets:\n  moved:\n    nodes:\n      a: %s\n  held:\n    nodes:\n      a: %s\n"
                    .formatted(moved.url(), held.url()))
            .toString();
    String[] arguments = {
      "server", "--listen", listen, "--data", Cluster.folder().toString(), "--config", config
    };
    Remote columns = new Remote("http://" + listen, "moved");
    Remote twins = new Remote("http://" + listen, "held");

    Launched old = services.add(new Launched(launcher, Map.of(), arguments)).ready();
    List.of(columns, twins).forEach(fleet -> fleet.apply(schema).assertCommitted());
    columns.apply(BIG + "ALTER TABLE orders ALTER id TYPE bigint", "--online").assertCommitted();
    columns
        .apply(
            "ALTER TABLE customers ALTER id TYPE bigint; ALTER TABLE customers ADD n int; UPDATE customers SET n = id",
            "--online")
        .assertCommitted();
    assertThat(moved.columns("orders")).endsWith("id");
    List<String> before = moved.contents("public");
    columns.submit(BIG + FILL, "--online", "--hold", "--id", "x");
    twins.submit(BIG + IN_PLACE, "--online", "--hold", "--id", "x");
    List.of(columns, twins).forEach(fleet -> fleet.awaitStatus("x", "/state", "held"));
    assertThat(moved.columns("orders")).anyMatch(name -> name.startsWith("lockstep_tmp"));
    old.kill();

    services.add(new Launched(arguments)).ready();
    assertThat(columns.run("approve", "x", "--wait").assertAborted().at("/error/hint"))
        .contains("Submit the script again");
    assertThat(moved.leaks("none")).isEmpty();
    assertThat(moved.contents("public")).isEqualTo(before);
    columns.apply(BIG + FILL, "--online").assertCommitted();
    assertThat(moved.columns("items")).containsExactly("id", "order", "count");

    Database joining = Database.create(Cluster.server(1));
    columns.alter("add", "b=" + joining.url(), "--wait");
    assertThat(joining.contents("public")).isEqualTo(moved.contents("public"));
    assertThat(joining.columns("customers")).isEqualTo(moved.columns("customers"));

    twins.run("approve", "x", "--wait").assertCommitted();
    Database oracle = Database.oracle();
    oracle.psql(ScriptFiles.of(schema + IN_PLACE));
    assertThat(held.definitions()).isEqualTo(oracle.definitions());
    assertThat(held.leaks("none")).isEmpty();
    List.of(columns, twins)
        .forEach(fleet -> assertThat(fleet.run("replay", "--all").exit()).isZero());
  }
}
