package dev.lockstep.oracle;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every node against a plain PostgreSQL that ran just the committed scripts. */
@Tag("postgres")
@Tag("long")
class OracleTest {
  private static final String CONTENTS =
      """
      WITH own AS (SELECT c.oid, relkind, c.oid::regclass::text AS name FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                   WHERE nspname IN ('public', 's') AND relname <> 'gate')
      SELECT name || CASE relkind WHEN 'i' THEN pg_get_indexdef(oid) || (SELECT indisvalid FROM pg_index WHERE indexrelid = oid)
                                  WHEN 'v' THEN pg_get_viewdef(oid)
                                  ELSE query_to_xml('SELECT t::text FROM ' || name || ' t ORDER BY 1', true, true, '')::text END
             || ARRAY(SELECT (attname, atttypid, attnotnull) FROM pg_attribute WHERE attrelid = oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)::text
             || ARRAY(SELECT conname || pg_get_constraintdef(k.oid) FROM pg_constraint k WHERE conrelid = own.oid ORDER BY 1)::text
      FROM own UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 's' ORDER BY 1
      """;

  private final Map<String, Integer> counts = new TreeMap<>();

  @ParameterizedTest
  @EnumSource
  void randomScriptsEndAsOnAPlainPostgres(Layout layout) {
    for (long seed = 1; seed <= (Needs.SOAK ? 30 : 2); seed++) {
      List<List<String>> scripts = RandomScripts.generate(seed, 50);
      Optional<String> difference = firstDifference(layout, scripts);
      if (difference.isPresent()) {
        throw new AssertionError(
            "seed "
                + seed
                + ": "
                + difference.get()
                + "\nshrunk to "
                + RandomScripts.shrink(
                    scripts, fewer -> firstDifference(layout, fewer).isPresent()));
      }
    }
    System.out.println("Random scripts: " + counts);
    assertThat(counts).containsKeys("committed", "aborted everywhere", "aborted by one node");
  }

  /** Of each two scripts the first is held until the second, which is urgent, has ended. */
  @Test
  void randomScriptsThatPassEachOtherEndAsInVersionOrder() {
    for (long seed = 1;
        seed <= Long.getLong("lockstep.oracle.seeds", Needs.SOAK ? 30 : 1);
        seed++) {
      List<List<String>> scripts =
          RandomScripts.generate(seed, 201).stream()
              .map(
                  script ->
                      script.stream()
                          .filter(sql -> !sql.equals(RandomScripts.FAIL_ON_ONE_NODE))
                          .toList())
              .toList();
      Iterator<List<String>> staging =
          scripts.stream()
              .filter(script -> script.get(0).contains("INDEX CONCURRENTLY"))
              .iterator();
      Database oracle = Database.oracle();
      try (Fleet fleet = Fleet.on(0, 2)) {
        compare(fleet, oracle, scripts.get(0), fleet.apply(String.join(";", scripts.get(0))));
        for (List<String> urgent : scripts.subList(1, 26)) {
          List<String> passed = staging.next();
          String id = fleet.submit(String.join(";\n", passed), "--hold");
          Cli staged =
              Wait.until()
                  .until(
                      () -> fleet.run("status", id),
                      status -> status.at("/state").matches("held|aborted"));
          if (staged.at("/state").equals("aborted")) {
            compare(fleet, oracle, passed, staged);
          }
          Cli first = fleet.apply(String.join(";\n", urgent), "--urgent");
          String expected = tryOn(oracle, urgent, isHindered(first) ? "ROLLBACK" : "COMMIT");
          assertThat(first.exit() == 0)
              .as("seed %d: %s before %s: %s", seed, urgent, passed, first.out())
              .isEqualTo(expected.isEmpty() && !isHindered(first));
          if (staged.at("/state").equals("held")) {
            fleet.run("approve", id);
            compare(fleet, oracle, passed, fleet.await(id));
          }
        }
      }
    }
  }

  private static void compare(Fleet fleet, Database oracle, List<String> script, Cli result) {
    String expected = tryOn(oracle, script, isHindered(result) ? "ROLLBACK" : "COMMIT");
    assertThat(result.at("/state").equals("committed"))
        .as("%s gave %s", script, result.out())
        .isEqualTo(expected.isEmpty() && !isHindered(result));
    fleet.nodes.forEach(
        node ->
            assertThat(node.query(CONTENTS)).as("%s", script).isEqualTo(oracle.query(CONTENTS)));
  }

  /** A tombstone enforces its uniqueness until the sweep, as docs/reference/scripts.md says. */
  private static boolean isHindered(Cli result) {
    return result.at("/error/hint").contains("stays until after the commit");
  }

  @Test
  void shrinksToTheStatementsThatMatter() {
    List<List<String>> scripts = List.of(List.of("a", "b"), List.of("c"), List.of("d", "e"));
    assertThat(RandomScripts.shrink(scripts, fewer -> fewer.toString().matches(".*b.*d.*")))
        .containsExactly(List.of("b"), List.of("d"));
  }

  @Test
  void eightRacingClientsGetASerialOrder() {
    List<String> scripts =
        List.of(
            "CREATE SCHEMA s; CREATE TABLE s.t (a int)",
            "DROP SCHEMA s CASCADE",
            "CREATE TABLE s.t (a int)",
            "DROP TABLE s.t",
            "CREATE INDEX CONCURRENTLY i ON s.t (a)",
            "DROP INDEX CONCURRENTLY IF EXISTS s.i",
            "CREATE VIEW s.v AS TABLE s.t",
            "DROP VIEW s.v");
    try (Fleet fleet = Fleet.ofThree()) {
      Map<String, String> sent = new ConcurrentHashMap<>();
      Unchecked.together(
          IntStream.range(0, 8)
              .<Unchecked.Body>mapToObj(
                  client ->
                      () ->
                          new Random(client)
                              .ints(Needs.SOAK ? 100 : 10, 0, scripts.size())
                              .mapToObj(scripts::get)
                              .forEach(sql -> sent.put(fleet.apply(sql).at("/id"), sql)))
              .toList());
      JsonNode newestFirst = fleet.run("list", "--limit", "1000").json().path("sagas");
      assertThat(newestFirst).hasSize(sent.size());
      Database oracle = Database.oracle();
      List<String> committed = new ArrayList<>();
      for (int i = newestFirst.size() - 1; i >= 0; i--) {
        String id = newestFirst.get(i).path("id").asText();
        String sqlstate = tryOn(oracle, List.of(sent.get(id).split("; ", -1)), "COMMIT");
        assertThat(newestFirst.get(i).at("/error/sqlstate").asText())
            .as(sent.get(id))
            .isEqualTo(sqlstate);
        if (sqlstate.isEmpty()) {
          committed.add(id);
        }
      }
      assertThat(committed).hasSizeBetween(10, sent.size() - 10);
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.ledger().equals(committed)
                      && node.query(CONTENTS).equals(oracle.query(CONTENTS)));
    }
  }

  private Optional<String> firstDifference(Layout layout, List<List<String>> scripts) {
    Database oracle = Database.oracle();
    try (Fleet fleet = layout.fleet(0, 1, 2)) {
      fleet.installGate(1);
      fleet.openGate(1, true);
      for (List<String> script : scripts) {
        boolean planted = script.contains(RandomScripts.FAIL_ON_ONE_NODE);
        Cli result = fleet.apply(String.join(";\n", script));
        boolean hindered = isHindered(result);
        String expected =
            tryOn(
                oracle,
                script.stream().filter(sql -> !sql.equals(RandomScripts.FAIL_ON_ONE_NODE)).toList(),
                planted || hindered ? "ROLLBACK" : "COMMIT");

        counts.merge(
            !expected.isEmpty()
                ? "aborted everywhere"
                : planted ? "aborted by one node" : "committed",
            1,
            Integer::sum);
        List<String> contents = oracle.query(CONTENTS);
        if (result.exit() != (expected.isEmpty() && !planted && !hindered ? 0 : 1)
            || !fleet.nodes.stream().allMatch(node -> node.query(CONTENTS).equals(contents))) {
          return Optional.of(
              script
                  + " gave "
                  + result.out()
                  + "; PostgreSQL gave '"
                  + expected
                  + "' and "
                  + contents);
        }
      }
      return Optional.empty();
    }
  }

  /**
   * Runs a script in one transaction, as a lone PostgreSQL can without CONCURRENTLY. Returns its
   * SQLSTATE, if it fails.
   */
  private static String tryOn(Database oracle, List<String> script, String end) {
    try (Connection connection = oracle.connect()) {
      Database.execute(
          connection,
          "BEGIN; " + String.join("; ", script).replace(" CONCURRENTLY", "") + "; " + end);
      return "";
    } catch (SQLException e) {
      return e.getSQLState();
    }
  }
}
