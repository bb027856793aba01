package dev.lockstep.tasks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.connection.PgDump;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.log.Envelopes;
import dev.lockstep.schemas.Dump;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * Answers with what pg_dump makes of the node at one version: its schema, its ledger, its
 * sequences' places, and the rows of some tables.
 */
final class Dumps {
  private static final Duration PATIENCE = Duration.ofSeconds(75);
  private static final int TRIES = 3;

  /**
   * pg_dump prints definitions from the newest catalogs, whatever its snapshot. Every saga's
   * transaction begins with a ledger row, so this keeps them out.
   */
  private static final String BEGIN =
      "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '15s'; SET LOCAL idle_in_transaction_session_timeout = '90s'; LOCK lockstep.applied IN SHARE MODE";

  /** A table with its partitions, each as a pattern of pg_dump's that has no wildcard. */
  private static final String WITH_PARTITIONS =
      """
      SELECT '"' || replace(nspname, '"', '""') || '"."' || replace(relname, '"', '""') || '"' FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND (c.oid = pg_catalog.to_regclass(?) OR c.oid IN (SELECT relid FROM pg_catalog.pg_partition_tree(pg_catalog.to_regclass(?))))
      """;

  private static final String SEQUENCES =
      CatalogQueries.expand(
          "SELECT nspname, relname FROM {relations} c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'S'");

  /** The triggers that log a table's writes for its copy. Their functions are not dumped. */
  private static final Pattern CAPTURE =
      Pattern.compile(
          "(?m)^CREATE TRIGGER lockstep_tmp_\\w+ (?s:.*?)suppress_redundant_updates_trigger\\(\\);$|^ALTER TABLE .* TRIGGER lockstep_tmp_\\w+;$");

  private final NodeUrl url;
  private final Db db;
  private final long deadline = System.nanoTime() + PATIENCE.toNanos();

  private Dumps(NodeUrl url, Db db) {
    this.url = url;
    this.db = db;
  }

  static SpecificRecord answer(
      Ledger ledger, NodeUrl url, Fence fence, Probe probe, NodeNames names) {
    try (Db db = fence.visit(url, url.database(), PATIENCE)) {
      Dumps dumps = new Dumps(url, db);
      for (int attempt = 1; ; attempt++) {
        db.execute(BEGIN);
        List<String> rows = dumps.tables(probe.getArguments(), probe.getTenancy());
        rows.addAll(dumps.sequences(probe.getTenancy()));
        long version = ledger.version(db);
        if (new LedgerHistory(names, db).trialAfter(version).isPresent()) {
          return new Excuse(
              "it is a canary, and has a change that the fleet has not committed; copy another member",
              false);
        }
        try {
          return new Dump(
              version,
              db.texts("SELECT session_user").get(0),
              Envelopes.seal(dumps.dump(rows, probe.getTenancy()), probe.getKey()));
        } catch (IOException e) {
          // Staging and sweeping go on meanwhile, and may drop what pg_dump is reading.
          if (attempt == TRIES) {
            return new Excuse(
                url.secrets()
                    .hideParts(Texts.clip(Secrets.mask(String.valueOf(e.getMessage())), 1000)),
                false);
          }
          db.execute("ROLLBACK");
        }
      }
    } catch (SQLException e) {
      return new Excuse(Diagnosis.message(e), false);
    } catch (Fence.Lost e) {
      throw e;
    } catch (Problem e) {
      return new Excuse(String.valueOf(e.getMessage()), false);
    }
  }

  private List<String> tables(List<String> wanted, @Nullable Tenancy tenancy) throws SQLException {
    List<String> options = new ArrayList<>();
    for (String table :
        Stream.concat(
                Stream.of("lockstep.applied", "lockstep.recorded_migrations"), wanted.stream())
            .toList()) {
      List<String> found = db.texts(WITH_PARTITIONS, table, table);
      if (found.isEmpty() && wanted.contains(table)) {
        throw new Problem(
            "it has no table " + table + "; write the name as in SQL, with its schema if need be");
      }
      if (tenancy != null
          && db
              .texts(
                  "SELECT nspname FROM pg_catalog.pg_namespace n JOIN pg_catalog.pg_class c ON n.oid = relnamespace WHERE c.oid = pg_catalog.to_regclass(?)",
                  table)
              .stream()
              .anyMatch(new TenantPattern(tenancy.getPattern())::matches)) {
        throw new Problem("table " + table + " is a tenant's, and tenants are not copied");
      }
      found.forEach(pattern -> options.add("--table=" + pattern));
    }
    return options;
  }

  /** All of them, since any may have numbered the copied rows. */
  private List<String> sequences(@Nullable Tenancy tenancy) throws SQLException {
    Predicate<String> isTenant =
        tenancy == null ? schema -> false : new TenantPattern(tenancy.getPattern())::matches;
    return db.list(SEQUENCES, row -> Map.entry(row.getString(1), row.getString(2))).stream()
        .filter(sequence -> !isTenant.test(sequence.getKey()))
        .map(
            sequence ->
                "--table=" + Db.name(sequence.getKey()) + "." + Db.name(sequence.getValue()))
        .toList();
  }

  /** Rows come before the constraints and triggers, as in a whole dump. */
  private byte[] dump(List<String> rows, @Nullable Tenancy tenancy)
      throws SQLException, IOException {
    List<String> common =
        new ArrayList<>(
            List.of(
                "--snapshot=" + db.texts("SELECT pg_catalog.pg_export_snapshot()").get(0),
                "--encoding=UTF8",
                "--no-password",
                "-B",
                "--no-subscriptions",
                "--lock-wait-timeout=10s",
                "--exclude-schema=lockstep_(new|tmp|old)_*"));
    if (tenancy != null) {
      TenantPattern pattern = new TenantPattern(tenancy.getPattern());
      db.texts("SELECT nspname FROM pg_catalog.pg_namespace").stream()
          .filter(pattern::matches)
          .forEach(schema -> common.add("--exclude-schema=" + Db.name(schema)));
    }
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    long size = 0;
    try (OutputStream out = new GZIPOutputStream(packed)) {
      for (List<String> section :
          List.of(
              List.of("--section=pre-data"),
              Stream.concat(Stream.of("--section=data"), rows.stream()).toList(),
              List.of("--section=post-data"))) {
        byte[] text = run(Stream.concat(common.stream(), section.stream()).toList());
        size += text.length;
        if (section.contains("--section=post-data") && size <= Limits.DUMP_BYTES) {
          text = CAPTURE.matcher(new String(text, UTF_8)).replaceAll("").getBytes(UTF_8);
        }
        if (size > Limits.DUMP_BYTES) {
          throw new Problem(
              "its dump is larger than "
                  + Texts.bytes(Limits.DUMP_BYTES)
                  + "; --with-rows is for small tables, so copy large ones afterwards");
        }
        out.write(text);
      }
    }
    return packed.toByteArray();
  }

  private byte[] run(List<String> options) throws SQLException, IOException {
    String folder = requireNonNullElse(System.getenv("LOCKSTEP_PG_BIN"), "");
    try {
      return PgDump.run(
          Path.of(folder, "pg_dump"),
          url.forLibpq(db),
          options,
          Duration.ofNanos(deadline - System.nanoTime()));
    } catch (PgDump.Missing e) {
      throw new Problem(
          "its worker cannot run pg_dump; put one of PostgreSQL "
              + db.majorVersion()
              + " or newer on that process's PATH, or its folder in LOCKSTEP_PG_BIN",
          e);
    } catch (TimeoutException e) {
      throw new Problem("pg_dump has not ended within " + Durations.format(PATIENCE), e);
    }
  }
}
