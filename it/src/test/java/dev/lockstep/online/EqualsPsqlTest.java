package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Every kind of online statement, on two nodes that stage it, one that runs it plainly, and one
 * that joins later.
 */
@Tag("postgres")
@Tag("long")
class EqualsPsqlTest {
  /** Fails a vote in which a statement reads the rows of a table, or rewrites it. */
  private static final String PROBE =
      """
      ALTER DATABASE NAME SET lockstep.big_table = 0;
      CREATE SCHEMA probe;
      CREATE FUNCTION probe.look() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
      DECLARE read text;
      BEGIN
        IF coalesce(current_setting('probe.armed', true), '') = '' OR NOT EXISTS (SELECT FROM pg_locks
            WHERE pid = pg_backend_pid() AND relation = 'lockstep.applied'::regclass AND mode = 'RowExclusiveLock') THEN RETURN; END IF;
        IF TG_EVENT = 'ddl_command_start' THEN PERFORM set_config('probe.tables', ARRAY(
          SELECT oid FROM pg_class WHERE relkind = 'r' AND relnamespace = current_setting('probe.armed')::regnamespace)::text, true); END IF;
        SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(id)), 0) INTO read FROM unnest(current_setting('probe.tables')::oid[]) id;
        IF TG_EVENT = 'ddl_command_start' THEN PERFORM set_config('probe.read', read, true);
        ELSIF read::bigint > current_setting('probe.read')::bigint THEN RAISE 'the vote has read rows: %', current_query(); END IF;
      END $$;
      CREATE FUNCTION probe.rewrite() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
        IF current_setting('probe.armed', true) <> '' AND pg_relation_size(pg_event_trigger_table_rewrite_oid()) > 0 THEN RAISE 'rows are rewritten: %', current_query(); END IF;
      END $$;
      GRANT USAGE ON SCHEMA probe TO PUBLIC;
      CREATE EVENT TRIGGER probe_rewrite ON table_rewrite EXECUTE FUNCTION probe.rewrite();
      CREATE EVENT TRIGGER probe_start ON ddl_command_start EXECUTE FUNCTION probe.look();
      CREATE EVENT TRIGGER probe_end ON ddl_command_end EXECUTE FUNCTION probe.look();
      """;

  @Test
  void theSchemaAndTheRowsEqualThoseOfPsql() throws IOException {
    Database oracle = Database.oracle();
    try (Fleet fleet = Fleet.on(0, 2, 1)) {
      List<Database> staging = fleet.nodes.subList(0, 2).stream().toList();
      for (int node = 0; node < staging.size(); node++) {
        fleet.stopWorker(node);
        fleet.node(node).execute(PROBE.replace("NAME", fleet.node(node).name()));
        fleet.startWorker(node);
      }
      StringBuilder all = new StringBuilder();
      List<String> failures = new ArrayList<>();
      List<String> cases = cases();
      for (int i = 0; i < cases.size(); i++) {
        String path = "SET search_path = s" + i + ";\n";
        Map<Boolean, String> parts =
            cases
                .get(i)
                .lines()
                .collect(
                    Collectors.partitioningBy(
                        line -> line.startsWith("given "), Collectors.joining("\n")));
        String given =
            "CREATE SCHEMA s"
                + i
                + ";"
                + path
                + Shop.SCHEMA
                + parts.get(true).replace("given ", "");
        fleet.apply(given).assertCommitted();
        Cli result =
            fleet.apply(path + "SET probe.armed = s" + i + ";\n" + parts.get(false), "--online");
        assertThat(result.exit()).as("%s%n%s", parts.get(false), result).isLessThan(3);
        if (result.exit() != 0) {
          failures.add(parts.get(false) + "\n" + result.json().path("error"));
        }
        all.append(given).append(result.exit() == 0 ? parts.get(false) : "");
      }
      assertThat(failures).isEmpty();
      Shop.psql(oracle, all.toString());
      staging.forEach(node -> node.execute("DROP SCHEMA probe CASCADE"));
      fleet.add(Database.create(Cluster.server(1)));
      fleet.awaitActive();
      for (Database node : fleet.nodes) {
        Shop.assertSame(node, oracle, "s");
      }
      String order =
          "SELECT id FROM s"
              + IntStream.range(0, cases.size())
                  .filter(i -> cases.get(i).contains("CLUSTER orders"))
                  .findFirst()
                  .orElseThrow()
              + ".orders";
      assertThat(fleet.node(0).query(order)).startsWith("250").isEqualTo(oracle.query(order));
    }
  }

  private static List<String> cases() throws IOException {
    return Stream.of(
            Files.readString(Path.of("src/test/resources/online/cases.txt"))
                .replaceAll("(?m)^#.*\\n", "")
                .split("\n\n", -1))
        .filter(text -> !text.isBlank())
        .toList();
  }
}
