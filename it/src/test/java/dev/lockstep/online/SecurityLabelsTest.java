package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Masking rules, such as those of PostgreSQL Anonymizer, are security labels. */
@Tag("postgres")
@Tag("superuser")
class SecurityLabelsTest {
  private static final String LABELS =
      """
      CREATE VIEW notes AS SELECT note FROM orders;
      SECURITY LABEL ON TABLE orders IS 'the table''s';
      SECURITY LABEL ON COLUMN orders.note IS 'MASKED';
      SECURITY LABEL ON COLUMN items.count IS 'retyped';
      SECURITY LABEL ON TYPE orders IS 'row';
      SECURITY LABEL ON VIEW notes IS 'view';
      SECURITY LABEL ON SEQUENCE orders_id_seq IS 'serial';
      SECURITY LABEL ON SEQUENCE items_id_seq IS 'identity';
      """;
  private static final String ALL =
      "SELECT objtype || objname || provider || label FROM pg_seclabels ORDER BY 1";
  private static final String OIDS = "SELECT unnest('{orders, items}'::regclass[])::oid";

  @Test
  void theySurviveACopy() throws IOException, InterruptedException {
    Path provider = compileProvider();
    try (Fleet fleet = new Fleet(List.of(Database.create(Cluster.server(0))))) {
      Database node = fleet.node(0);
      node.execute(
          "ALTER DATABASE " + node.name() + " SET session_preload_libraries = '" + provider + "'");
      fleet.startWorker(0);
      fleet.apply(Shop.SCHEMA + LABELS).assertCommitted();
      List<String> labels = node.query(ALL);
      List<String> tables = node.query(OIDS);

      fleet
          .apply(
              Shop.BIG
                  + "ALTER TABLE orders ALTER id TYPE bigint; ALTER TABLE items ALTER count TYPE int",
              "--online")
          .assertCommitted();

      assertThat(node.query(OIDS)).doesNotContainAnyElementsOf(tables);
      assertThat(node.query(ALL)).hasSize(7).isEqualTo(labels);
    }
  }

  private static Path compileProvider() throws IOException, InterruptedException {
    String headers =
        Programs.run(List.of(Needs.program("pg_config"), "--includedir-server")).output().strip();
    Path folder = Files.createDirectories(Cluster.folder());
    Path library = folder.resolve("labels.so");
    // A build for an older C library asks for this header.
    Files.createFile(folder.resolve("xlocale.h"));
    Programs.Result compiler =
        Programs.run(
            List.of(
                Needs.onPath("cc").toString(),
                "-shared",
                "-fPIC",
                "-I" + headers,
                "-idirafter" + folder,
                "-o" + library,
                Path.of("src/test/resources/online/labels.c").toAbsolutePath().toString()));
    Needs.that(compiler.succeeded(), "PostgreSQL's server headers: " + compiler.output());
    return library;
  }
}
