package dev.lockstep.capture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The oracle is each framework itself, on a twin database. */
class FrameworksTest {
  @AutoClose private final Fleet fleet = Layout.NO_SERVER.fleet(0, 2);
  private final Database twin = Database.oracle();

  @Test
  @Tag("postgres")
  void django() {
    Project shop =
        Project.django("contenttypes", "auth", "sites")
            .djangoMigration(
                "initial",
                "",
                """
                migrations.CreateModel('Plan', [('id', models.AutoField(primary_key=True)), ('name', models.TextField()), ('seats', models.IntegerField()), ('logo', models.BinaryField())]),
                migrations.CreateModel('Client', [('id', models.AutoField(primary_key=True)), ('plan', models.ForeignKey('shop.Plan', models.CASCADE)), ('age', models.IntegerField(null=True))])
                """)
            .djangoMigration(
                "plans",
                """
                def seed(apps, editor):
                    for name in ("free", "it's 100% \\\\ pro"):
                        apps.get_model('shop', 'Plan').objects.create(name=name, seats=1, logo=bytes([0, 255, 39]))
                """,
                "migrations.RunPython(seed)");
    shop.captures();
    assertThat(shop.files())
        .hasSize(18)
        .contains("0001_contenttypes_0001_initial.sql", "0016_shop_0002_plans.sql");
    shop.assertLike(twin, fleet, "--group");

    Stream.concat(fleet.nodes.stream(), Stream.of(twin))
        .forEach(each -> each.execute("INSERT INTO shop_client (plan_id) VALUES (1), (2)"));
    shop.djangoMigration("customer", "", "migrations.RenameModel('Client', 'Customer')")
        .djangoMigration(
            "age",
            "",
            "migrations.AlterField('customer', 'age', models.IntegerField(default=7)), migrations.RemoveField('customer', 'plan')")
        .djangoMigration(
            "index",
            "from django.contrib.postgres.operations import AddIndexConcurrently",
            "AddIndexConcurrently('customer', models.Index(fields=['age'], name='by_age'))");
    Cli check = shop.capture("--check");
    assertThat(check.exit()).as(check.toString()).isEqualTo(1);
    assertThat(check.out())
        .contains("3 migrations have not been captured", "0019_shop_0003_customer.sql");
    assertThat(shop.files()).hasSize(18);
    shop.captures();
    shop.assertLike(twin, fleet);
    assertThat(shop.captures().out()).contains("Nothing new");
    assertThat(shop.files()).hasSize(21);
  }

  @Test
  void alembic() {
    Project shop =
        Project.alembic()
            .revision(
                "a1",
                "None",
                "Create items",
                """
                items = op.create_table('item', sa.Column('id', sa.Integer, primary_key=True), sa.Column('raw', sa.LargeBinary), sa.Column('price', sa.Numeric),
                    sa.Column('day', sa.Date), sa.Column('tags', sa.ARRAY(sa.Text)), sa.Column('mood', sa.Enum('sad', 'ok', name='mood')), sa.Column('doc', sa.JSON))
                op.bulk_insert(items, [dict(raw=bytes([0, 1, 255]), price=decimal.Decimal('1.10'), day=datetime.date(2001, 2, 3), tags=['a,b', None], mood='ok', doc={'a': "it's"}), dict(raw=None, price=2, day=None, tags=[], mood=None, doc=None)])
                op.get_bind().execute(sa.text('CREATE TABLE typed AS SELECT :a AS a, :b AS b, :c AS c, :d AS d, :e AS e'),
                    dict(a=5, b=0.1, c=uuid.UUID(int=7), d=datetime.datetime(2001, 2, 3, tzinfo=datetime.timezone.utc), e=True))
                """)
            .revision(
                "b2",
                "'a1'",
                "A new mood",
                """
                with op.get_context().autocommit_block():
                    op.execute("ALTER TYPE mood ADD VALUE 'glad'")
                op.execute("UPDATE item SET mood = 'glad' WHERE mood IS NULL")
                """)
            .revision(
                "c3", "'a1'", "Add a note", "op.add_column('item', sa.Column('note', sa.Text))")
            .revision("d4", "('b2', 'c3')", "Merge", "pass");
    shop.captures();
    assertThat(shop.files())
        .hasSize(4)
        .startsWith("0001_a1_create_items.sql")
        .endsWith("0004_d4_merge.sql");
    shop.assertLike(twin, fleet);

    shop.revision("e5", "'d4'", "Drop the note", "op.drop_column('item', 'note')").captures();
    fleet.node(1).execute("UPDATE alembic_version SET version_num = 'other'");
    assertThat(fleet.text("migrate", shop.captured.toString()).toString())
        .contains("exit=1", "Alembic lacks d4 here");
    assertThat(fleet.node(0).columns("item")).contains("note");
  }

  @Test
  @Tag("postgres")
  void knex() {
    Project shop =
        Project.knex()
            .knexMigration(
                "items",
                """
                await knex.schema.createTable('item', t => { t.increments(); t.text('name'); t.binary('raw'); t.jsonb('doc'); t.timestamp('at') })
                await knex('item').insert({name: "it's $1 ?\\r\\n\\\\", raw: Buffer.from([0, 39, 255]), doc: {a: [1]}, at: new Date(1e12)})
                """)
            .knexMigration(
                "note",
                """
                if (!await knex.schema.hasColumn('item', 'note')) await knex.schema.alterTable('item', t => t.text('note'))
                await knex.transaction(async inner => { await inner.schema.createTable('never', t => t.increments()); throw new Error() }).catch(() => {})
                await knex('item').update({note: 'old'})
                """);
    shop.captures();
    assertThat(shop.files()).containsExactly("0001_20270101_items.sql", "0002_20270102_note.sql");
    assertThat(shop.file("note"))
        .doesNotContainIgnoringCase("information_schema", "savepoint", "never", "is_locked");
    shop.assertLike(twin, fleet);

    shop.knexMigration("index", "await knex.schema.alterTable('item', t => t.index('note'))");
    shop.captures("--from", fleet.node(0).url());
    assertThat(shop.captures("--from", fleet.node(0).url()).out()).contains("Nothing new");
    shop.assertLike(twin, fleet);
    assertThat(fleet.node(1).query("SELECT batch FROM knex_migrations ORDER BY id"))
        .containsExactly("1", "1", "2");
  }

  @Test
  void rails() {
    Project shop =
        Project.rails()
            .railsMigration(
                "create_items",
                "CreateItems",
                """
                class Item < ActiveRecord::Base; end
                def up
                  create_table(:items) { |t| t.string :name; t.binary :raw; t.integer :size }
                  Item.create!(name: "it's", raw: [0, 39, 255].pack('C*'))
                  change_column_null :items, :size, false, 3
                end
                """)
            .railsMigration(
                "index_items",
                "IndexItems",
                "disable_ddl_transaction!\ndef change = add_index(:items, :name, algorithm: :concurrently)");
    shop.captures();
    assertThat(shop.files())
        .containsExactly(
            "0001_20270101000001_create_items.sql", "0002_20270101000002_index_items.sql");
    assertThat(shop.file("create") + shop.file("index"))
        .doesNotContain("advisory", "pg_", "development", "production");
    assertThat(shop.root.resolve("db/schema.rb")).doesNotExist();
    shop.assertLike(twin, fleet);
    assertThat(shop.captures("--check").out()).contains("Nothing new");
  }
}
