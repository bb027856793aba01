package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.ScriptFiles;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tenants whose partitions the application makes. */
@Tag("postgres")
@OnBothLogs
class ShapedTenantsTest {
  private static final String EVENTS =
      "CREATE TABLE events (id serial, day date, PRIMARY KEY (id, day)) PARTITION BY RANGE (day); CREATE TABLE rest PARTITION OF events DEFAULT;"
          + " CREATE TABLE notes (id int, day date, FOREIGN KEY (id, day) REFERENCES events)";

  @AutoClose private final Fleet fleet;

  ShapedTenantsTest(Layout layout) {
    fleet = Shops.on(layout);
    fleet.apply(EVENTS).assertCommitted();
  }

  @Test
  void theirPartitionsAreNoDriftAndTheInitScriptGivesANewTenantItsOwn() {
    for (int i = 1; i <= 6; i++) {
      fleet
          .node(0)
          .byHand(
              "SET search_path = t_" + i,
              "CREATE TABLE y"
                  + i
                  + " PARTITION OF events FOR VALUES FROM ('200"
                  + i
                  + "-01-01') TO ('2010-01-01') PARTITION BY HASH (id)",
              "CREATE TABLE y"
                  + i
                  + "_all PARTITION OF y"
                  + i
                  + " FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
              "CREATE INDEX ON y" + i + "_all (day)");
    }
    assertThat(fleet.run("drift").exit()).isZero();
    Path base =
        ScriptFiles.of(
            "CREATE TABLE users (id int PRIMARY KEY, email text, runs int); INSERT INTO users VALUES (1, 'x', 0); "
                + EVENTS);
    assertThat(fleet.run("tenant", "base", base.toString()).exit()).isZero();
    Shops.addTenant(fleet, "t_plain", "a");

    assertThat(init("SELECT 1;\nSELECT 1 / 0").exit()).isZero();
    Cli failed = fleet.run("tenant", "add", "t_new", "--on", "a");
    assertThat(failed.exit() + failed.at("/error/line") + failed.at("/error/message"))
        .startsWith("12the init script");
    assertThat(
            fleet.node(0).query("SELECT 1 FROM pg_namespace WHERE nspname ~ 't_new|lockstep_new'"))
        .isEmpty();

    assertThat(
            init("CREATE TABLE soon PARTITION OF events FOR VALUES FROM ('2030-01-01') TO ('2031-01-01'); UPDATE users SET email = current_schema || phone")
                .exit())
        .isZero();
    fleet.apply("ALTER TABLE users ADD phone text DEFAULT '!'").assertCommitted();
    Shops.addTenant(fleet, "t_new", "a");
    fleet.node(0).byHand("CREATE SCHEMA t_empty");
    Shops.addTenant(fleet, "t_empty", "a");
    assertThat(
            fleet
                .node(0)
                .query(
                    "SELECT relnamespace::regnamespace::text FROM pg_class WHERE relname = 'soon' ORDER BY 1"))
        .containsExactly("t_empty", "t_new");
    assertThat(fleet.node(0).query("SELECT email FROM t_new.users")).containsExactly("t_new!");

    fleet.node(0).byHand("ALTER TABLE t_2.events DETACH PARTITION t_2.rest", "DROP TABLE t_2.rest");
    assertThat(fleet.text("drift").out())
        .contains("partition <tenant>.rest: missing in tenant t_2");
    init("-- lockstep: batch\nUPDATE users SET runs = 1").assertStopped(2, "one transaction");
  }

  private Cli init(String sql) {
    return fleet.run("tenant", "init", ScriptFiles.of(sql).toString());
  }
}
