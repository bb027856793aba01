package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Unchecked;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The scripts in online/cases, each on a node where the table is big and on one where it is small.
 * A file has a setup, a script, and perhaps what an application does while the saga is held.
 */
@Tag("postgres")
@Tag("long")
class OnlineCasesTest {
  private static final Path CASES = Path.of("src/test/resources/online/cases");
  private static final Set<String> NEED_STEPS =
      Set.of("enum-renamed-first", "helper-replaced-first", "sequence-restarted-first");
  private static final Pattern SESSION = Pattern.compile("/\\* session (\\w) \\*/(.*)");

  private record Case(String setup, String script, String application) {
    static Case named(String name) {
      String[] parts =
          (Unchecked.get(() -> Files.readString(CASES.resolve(name + ".sql")))
                  + "\n-- application\n")
              .split("(?m)^-- (setup|script|application)\n", -1);
      // From PostgreSQL 17 on, an index is built without a search path, under psql too.
      String setup = parts[1].replace("return g(", "return public.g(");
      return new Case(setup, parts[2].replace(Shop.BIG, ""), parts[3].strip());
    }
  }

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);
  private final Database big = fleet.node(0);
  private final Database oracle = Database.oracle();

  OnlineCasesTest() {
    Shop.setBig(fleet, 0, true);
    Shop.setBig(fleet, 1, false);
  }

  static Stream<String> ordinary() throws IOException {
    try (Stream<Path> files = Files.list(CASES)) {
      return files
          .map(file -> file.getFileName().toString().replace(".sql", ""))
          .filter(
              name ->
                  !Set.of("generated-column-trigger", "truncate-cascade", "uuid-backfill")
                      .contains(name))
          .sorted()
          .toList()
          .stream();
    }
  }

  @ParameterizedTest
  @MethodSource("ordinary")
  void theResultIsThatOfPsql(String name) throws SQLException {
    Case given = setUp(name);
    String files =
        "SELECT relfilenode FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace ORDER BY relname";
    List<String> before = big.query(files);
    if (NEED_STEPS.contains(name)) {
      assertThat(fleet.apply(given.script(), "--online").assertAborted().at("/error/hint"))
          .containsAnyOf("--steps", "as a backfill");
      fleet.apply(given.script(), "--online", "--steps").assertCommitted();
    } else {
      String id = hold(given);
      assertThat(big.query("SELECT 1 FROM pg_namespace WHERE nspname ~ '^lockstep_tmp'").isEmpty())
          .as("nothing is staged")
          .isEqualTo(name.equals("using-without-rewrite"));
      runApplication(given);
      Shop.approve(fleet, id).assertCommitted();
    }
    Shop.psql(oracle, given.script());
    if (name.equals("history-table")) {
      all().forEach(node -> node.byHand(given.application().replace("(1, ", "(2, ")));
    }
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "public"));
    if (name.equals("using-without-rewrite")) {
      assertThat(big.query(files)).isEqualTo(before);
    } else if (name.equals("redaction")) {
      big.execute("CHECKPOINT");
      assertThat(
              big.query(
                  "SELECT file FROM (SELECT 'base/' || oid AS folder FROM pg_database WHERE datname = current_database()) d, pg_ls_dir(folder) file"
                      + " WHERE position('PLAIN12' IN pg_read_binary_file(folder || '/' || file, 0, 9999999, true)) > 0 AND file <> pg_relation_filenode('pg_statistic')::text"))
          .isEmpty();
    }
  }

  @Test
  void aSagaThatAbortsHasFiredNoTrigger() {
    Case given = setUp("generated-column-trigger");
    fleet.apply(given.script(), "--online").assertAborted("22012", 2);
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "public"));
  }

  @Test
  void aStagedForeignKeyPassesNoTruncateOn() throws SQLException {
    Case given = setUp("truncate-cascade");
    String id = hold(given);
    runApplication(given);
    fleet.run("cancel", id);
    fleet.await(id).assertAborted();
    assertThat(big.query("TABLE o")).hasSize(2);
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "public"));
  }

  @Test
  void aRandomFillDeadlocksNobody() throws SQLException {
    Case given = setUp("uuid-backfill");
    String id = hold(given);
    runApplication(given);
    Shop.approve(fleet, id).assertCommitted();
    Shop.psql(oracle, given.script());
    assertThat(big.definitions()).isEqualTo(oracle.definitions());
    assertThat(big.query("SELECT concat(id, n) FROM p WHERE uid IS NOT NULL ORDER BY 1"))
        .containsExactly("1b", "2");
  }

  private Case setUp(String name) {
    Case given = Case.named(name);
    all().forEach(node -> node.byHand(given.setup()));
    return given;
  }

  private String hold(Case given) {
    String id = fleet.submit(given.script(), "--online", "--hold");
    fleet.awaitStatus(id, "/state", "held");
    return id;
  }

  /** A statement that waits for a lock fails. */
  private void runApplication(Case given) throws SQLException {
    for (Database node : all()) {
      try (Connection a = node.connect();
          Connection b = node.connect()) {
        for (String line : given.application().lines().toList()) {
          Matcher session = SESSION.matcher(line);
          Database.execute(
              session.matches() && session.group(1).equals("B") ? b : a,
              line + " SET lock_timeout = '10s'");
        }
      }
    }
  }

  private List<Database> all() {
    return List.of(big, fleet.node(1), oracle);
  }
}
