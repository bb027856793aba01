package dev.lockstep.capture;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Migrations whose code acts on what PostgreSQL has told it, in ways that their SQL does not show.
 */
@Tag("long")
class SteeredTest {
  private static final String TABLES =
      """
      await knex.schema.createTable('team', t => { t.increments(); t.text('name'); t.uuid('code').defaultTo(knex.raw('gen_random_uuid()')); t.timestamp('at').defaultTo(knex.fn.now()) })
      """;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "const [{id}] = await knex('team').insert({name: 'a'}).returning('id'); await knex('team').insert({name: 'child of ' + (id * 2)})",
        "const [{code}] = await knex('team').insert({name: 'a'}).returning('code'); await knex('team').insert({name: 'key-' + code})",
        "while (await knex('team').whereIn('id', knex('team').select('id').whereNull('name').limit(500)).update({name: 'x'}) >= 500);",
        "if (await knex('team').where({name: 'a'}).del() > 0) for (const team of await knex('team')) await knex('team').insert({name: team.name})",
        "if (await knex('team').del()) throw new Error('there were teams')",
        "if (!(await knex('team').insert({id: 1}).onConflict().ignore().returning('name')).length) await knex('team').update({name: 'old'})"
      })
  void refusesOneThatUsesAnAnswer(String body) {
    Project shop =
        Project.knex()
            .knexMigration("teams", TABLES)
            .knexMigration("steered", body)
            .knexMigration("later", "");
    shop.capture().assertStopped(2, "migration 20270102_steered.js cannot be captured");
    assertThat(shop.files()).containsExactly("0001_20270101_teams.sql");
  }

  @Test
  void takesOneThatIgnoresItsAnswersAndWarnsOfWhatItHasMadeUp() {
    Project shop =
        Project.knex()
            .knexMigration("teams", TABLES)
            .knexMigration(
                "fixed",
                """
                await knex('team').insert({name: '1', code: '00000000-0000-4000-8000-000000000001'}).returning('*')
                await knex('team').where({id: 1}).update({name: '2'})
                await knex('team').insert({id: 7}).onConflict().ignore().returning('id')
                """)
            .knexMigration(
                "random",
                "await knex('team').insert({code: crypto.randomUUID()}).returning('*'); await knex('team').insert({name: String(Math.random())})");
    assertThat(shop.captures("--json").json().path("warnings").valueStream().map(JsonNode::asText))
        .singleElement(org.assertj.core.api.InstanceOfAssertFactories.STRING)
        .startsWith(
            "0003_20270103_random.sql has a UUID that the command has made, at line 2 and in 1 more statement");
  }
}
