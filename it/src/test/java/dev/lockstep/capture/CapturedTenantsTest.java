package dev.lockstep.capture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A team whose tenants Django has migrated so far. */
@Tag("long")
class CapturedTenantsTest {
  private static final String PERMISSIONS =
      "SELECT concat_ws(' ', app_label, model, codename, name) FROM %1$s.auth_permission p JOIN %1$s.django_content_type t ON t.id = content_type_id ORDER BY 1";

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);
  private final Database twin = Database.oracle();
  private final Project shop =
      Project.django("contenttypes", "auth")
          .djangoMigration(
              "initial",
              "",
              "migrations.CreateModel('Client', [('id', models.AutoField(primary_key=True)), ('name', models.TextField()), ('age', models.IntegerField())])");

  private void addTenant(String name, int node) {
    Cli run = fleet.run("tenant", "add", name, "--on", Fleet.nodeName(node));
    assertThat(run.exit()).as(run.toString()).isZero();
  }

  private void migrate(String... flags) {
    Cli run = fleet.run(Cli.join(new String[] {"migrate", shop.captured.toString()}, flags));
    assertThat(run.exit()).as(run.toString()).isZero();
  }

  @Test
  void goesOnFromOneTenantInAllOfThemAndInANewOne() {
    shop.captures();
    fleet.declareTenants("t_*");
    migrate("--group");
    addTenant("t_acme", 0);
    addTenant("t_globex", 1);
    // The ids of one tenant's content types are not the other's.
    fleet
        .node(1)
        .execute(
            "SET search_path = t_globex; BEGIN; UPDATE django_content_type SET id = 100 - id; UPDATE auth_permission SET content_type_id = 100 - content_type_id; COMMIT;"
                + " ALTER TABLE django_content_type ALTER id RESTART 500; INSERT INTO shop_client (name, age) SELECT md5(n::text), n FROM generate_series(1, 30000) n");
    twin.byHand("CREATE SCHEMA t_twin");
    shop.migrate(twin, "t_twin");

    shop.djangoMigration(
            "wider", "", "migrations.AlterField('client', 'age', models.BigIntegerField())")
        .djangoMigration(
            "customer",
            "",
            "migrations.RenameModel('Client', 'Customer'), migrations.CreateModel('Invoice', [('id', models.AutoField(primary_key=True))])")
        .djangoMigration(
            "qualified",
            """
            def rename(apps, editor):
                with editor.connection.cursor() as cursor:
                    cursor.execute('SELECT current_schema()')
                    cursor.execute('ALTER TABLE "%s".shop_invoice ADD note text' % cursor.fetchone()[0])
            """,
            "migrations.RunPython(rename), migrations.RunSQL(\"-- lockstep: batch\\nUPDATE shop_customer SET name = upper(name)\")");
    shop.captures("--from", fleet.node(0).url(), "--tenant", "t_acme");
    assertThat(shop.files())
        .allSatisfy(name -> assertThat(shop.file(name)).doesNotContain("t_acme"));
    Cli plan =
        Cli.run(
            "plan",
            "--online",
            shop.captured.toString(),
            "--fail-on",
            "nondeterministic-dml,whole-table-update,type-change,scan-under-lock",
            "--from",
            "16");
    assertThat(plan.exit()).as(plan.toString()).isZero();
    migrate("--online");
    addTenant("t_new", 0);

    shop.migrate(twin, "t_twin");
    List<String> expected = twin.query(PERMISSIONS.formatted("t_twin"));
    assertThat(expected)
        .contains(
            "shop customer add_client Can add client",
            "shop invoice view_invoice Can view invoice");
    assertThat(fleet.node(1).query(PERMISSIONS.formatted("t_globex"))).isEqualTo(expected);
    assertThat(fleet.node(0).query(PERMISSIONS.formatted("t_new"))).isEqualTo(expected);
    assertThat(
            fleet
                .node(1)
                .query("SELECT count(*) FROM t_globex.shop_customer WHERE name = upper(name)"))
        .containsExactly("30000");
    assertThat(shop.migrate(fleet.node(1), "t_globex")).contains("No migrations to apply");
    assertThat(
            shop.captures("--check", "--from", fleet.node(1).url() + "?currentSchema=t_globex")
                .out())
        .contains("Nothing new");

    shop.djangoMigration(
        "named", "", "migrations.RunSQL('CREATE INDEX ix_t_acme_note ON shop_invoice (note)')");
    shop.capture("--from", fleet.node(0).url(), "--tenant", "t_acme")
        .assertStopped(2, "it uses the name of the tenant");
  }

  @Test
  void aLoopOverRowsIsRefusedAndItsDraftIsAWayOn() throws Exception {
    shop.djangoMigration(
        "shout",
        """
        def shout(apps, editor):
            for client in apps.get_model('shop', 'Client').objects.all():
                client.name = client.name.upper()
                client.save()
        """,
        "migrations.AddField('client', 'note', models.TextField(null=True)), migrations.RunPython(shout)");
    Cli refused =
        shop.capture("--json")
            .assertStopped(
                2,
                "migration shop.0002_shout cannot be captured: it reads the rows of shop_client");
    assertThat(shop.files()).last().asString().endsWith("shop_0001_initial.sql");
    migrate();
    fleet.node(0).execute("INSERT INTO shop_client (name, age) VALUES ('ann', 1)");

    Path file = Path.of(refused.at("/refused/0/file"));
    Files.writeString(file, refused.at("/refused/0/draft"));
    shop.capture().assertStopped(2, "syntax error");
    Files.writeString(
        file,
        refused
            .at("/refused/0/draft")
            .replace("<the missing work goes here>", "UPDATE shop_client SET name = upper(name)"));
    shop.captures();
    assertThat(shop.files()).last().asString().endsWith("after_migrate.sql");
    migrate();
    assertThat(fleet.node(0).query("SELECT name FROM shop_client")).containsExactly("ANN");
    shop.migrate(twin, "public");
    assertThat(fleet.node(0).query(PERMISSIONS.formatted("public")))
        .isNotEmpty()
        .isEqualTo(twin.query(PERMISSIONS.formatted("public")));
    assertThat(shop.migrate(fleet.node(0), "public")).contains("No migrations to apply");

    shop.write(
        "shop/models.py",
        "from django.db.models.signals import post_migrate\nfrom django.contrib.auth.models import Group\ndef look(**_): Group.objects.count()\npost_migrate.connect(look)");
    assertThat(shop.capture().assertStopped(2, "what runs after the migrations").err())
        .contains("--ignore-reads auth_group")
        .doesNotContain("by hand");
    assertThat(shop.captures("--check", "--ignore-reads", "auth_group").out())
        .contains("Nothing new");
  }
}
