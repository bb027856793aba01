package dev.lockstep.tenants;

import static dev.lockstep.tenants.Tenants.withColumn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code migrate} and {@code drift} in a fleet with tenants. */
@Tag("postgres")
class TenantMigrateTest {
  private static final String FILES =
      """
      V1__users.sql | CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1)
      V2__email.sql | ALTER TABLE users ADD email text""";

  @Test
  void theSharedFolderAndTheTenantsFolderEachHaveAHistory() {
    String shared =
        Folders.of(
                "V1__plans.sql | CREATE TABLE plans (id int PRIMARY KEY)\nV9__more.sql | INSERT INTO plans VALUES (1)")
            .toString();
    Path tenants =
        Folders.of(
            FILES
                + "\nV3__tiers.sql | -- lockstep: shared~CREATE TABLE tiers ()\nV4__plan.sql | ALTER TABLE users ADD plan int REFERENCES plans");
    try (Fleet fleet = Tenants.empty(true)) {
      assertThat(fleet.run("migrate", shared, "--shared").json().path("applied")).hasSize(2);
      assertThat(fleet.run("migrate", tenants.toString(), "--dry-run").at("/stoppedAt"))
          .isEqualTo("V3__tiers.sql");
      assertThat(fleet.run("migrate", tenants.toString()).json().path("applied")).hasSize(4);
      assertThat(withColumn(fleet, "plan")).hasSize(4);
      assertThat(
              Tenants.query(
                  fleet, "SELECT schemaname FROM pg_tables WHERE tablename IN ('plans', 'tiers')"))
          .containsOnly("public")
          .hasSize(4);
      assertThat(fleet.run("migrate", shared, "--shared").at("/state")).isEqualTo("up-to-date");
      assertThat(fleet.run("migrate", tenants.toString(), "--check").exit()).isZero();

      fleet
          .run("migrate", tenants.toString(), "--schema", "app")
          .assertStopped(2, "only with --shared");
      Folders.add(
          tenants,
          "V5__fine.sql | ALTER TABLE users ADD fine int\nV6__path.sql | SET search_path = public");
      fleet
          .run("migrate", tenants.toString())
          .assertStopped(2, "V6__path.sql: this sets the search path");
      Folders.add(tenants, "V6__path.sql | SELECT * FROM ${flyway:defaultSchema}.users");
      fleet.run("migrate", tenants.toString()).assertStopped(2, "another in each tenant");
      assertThat(withColumn(fleet, "fine")).isEmpty();
    }
  }

  @Test
  void importNamesTheTenantsThatDisagreeAndABaseMakesNewOnes() {
    Path folder = Folders.of(FILES);
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.declareTenants("t_*");
      flyway(fleet.node(0), "t_1", folder, "2");
      flyway(fleet.node(0), "t_2", folder, "1");
      flyway(fleet.node(1), "t_3", folder, "2");
      flyway(fleet.node(1), "t_4", folder, "2");
      Folders.add(folder, "V3__age.sql | ALTER TABLE users ADD age int");
      fleet.run("migrate", folder.toString()).assertStopped(2, "take it over with --import");
      assertThat(
              fleet
                  .run("migrate", folder.toString(), "--import")
                  .assertStopped(2, "the tenants' histories disagree")
                  .err())
          .contains("b (tenants t_3, t_4); not applied on a (tenant t_2)");

      fleet.run("tenant", "remove", "t_2");
      assertThat(fleet.run("migrate", folder.toString(), "--import", "--target", "2").exit())
          .isZero();
      Wait.until(
          "the founders are known",
          () ->
              fleet.node(1).has("lockstep.tenants")
                  && fleet.node(1).query("TABLE lockstep.tenants").size() == 2);
      flyway(fleet.node(1), "t_5", folder, "1");
      assertThat(Tenants.troubled(fleet)).containsExactly("t_2 removed", "t_5 unknown");
      fleet.run("tenant", "remove", "t_5");
      assertThat(fleet.run("migrate", folder.toString()).json().path("applied"))
          .hasToString("[\"V3__age.sql\"]");
      Tenants.assertFailed(Tenants.add(fleet, "t_2"), "t_2", "does not know its version");
      flyway(fleet.node(0), "t_2", folder, "2");
      Tenants.assertActive(Tenants.add(fleet, "t_2", "--adopt", "--at", "0"));
      assertThat(withColumn(fleet, "age")).hasSize(4);

      Tenants.assertActive(Tenants.add(fleet, "t_own"));
      assertThat(withColumn(fleet, "age")).hasSize(5);
      assertThat(
              fleet
                  .run(
                      "tenant",
                      "base",
                      ScriptFiles.of("CREATE TABLE users (id int PRIMARY KEY)").toString())
                  .exit())
          .isZero();
      Tenants.assertFailed(Tenants.add(fleet, "t_new"), "t_new", "it differs from tenant t_1");
      assertThat(fleet.run("tenant", "base", folder.toString()).exit()).isZero();
      fleet.apply("ALTER TABLE users ADD later int").assertCommitted();
      Tenants.assertActive(Tenants.add(fleet, "t_new"));
      assertThat(fleet.node(0).query("SELECT to_jsonb(u) FROM t_new.users u"))
          .hasSize(1)
          .isEqualTo(fleet.node(0).query("SELECT to_jsonb(u) FROM t_1.users u"));
      assertThat(fleet.run("drift").exit()).isZero();
    }
  }

  @Test
  void driftGroupsTheTenantsOfAllNodesAndNamesTheOddOne() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet
          .apply(
              """
          CREATE TYPE mood AS ENUM ('ok'); CREATE VIEW active AS SELECT id, 'ok'::mood FROM users; CREATE INDEX ON users (email);
          CREATE FUNCTION f(mood) RETURNS users LANGUAGE sql SET search_path FROM CURRENT AS 'TABLE users';
          DO $$ BEGIN EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA %I GRANT SELECT ON TABLES TO PUBLIC', current_schema); END $$
          """)
          .assertCommitted();
      assertThat(fleet.text("drift").out())
          .isEqualTo("No drift: 2 nodes and 4 tenants are alike at version 2.\n");

      fleet.node(1).byHand("DROP INDEX t_3.users_email_idx");
      Cli drift = fleet.text("drift");
      assertThat(drift.exit()).isOne();
      assertThat(drift.out())
          .contains(
              "index <tenant>.users_email_idx: missing in tenant t_3 on b",
              "Group 1: 3 tenants: t_1 on a",
              "Group 2: tenant t_3 on b");
      assertThat(fleet.run("drift").json().at("/differences/0/tenants"))
          .hasToString("[{\"name\":\"t_3\",\"node\":\"b\"}]");
      assertThat(fleet.run("drift", "--ignore", "users_email_idx").exit()).isZero();
    }
  }

  private static void flyway(Database node, String tenant, Path folder, String target) {
    Flyway.configure()
        .dataSource(node.jdbcUrl(), Cluster.ROLE, "")
        .schemas(tenant)
        .locations("filesystem:" + folder)
        .target(target)
        .load()
        .migrate();
  }
}
