package dev.lockstep.outlook;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.QualifiedNames;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Forecast;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.LockNeed;
import dev.lockstep.schemas.LockRoom;
import dev.lockstep.schemas.Outlook;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Way;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.Sessions;
import dev.lockstep.session.Watch;
import dev.lockstep.sql.Sql;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.LockTable;
import dev.lockstep.tenant.TenantSession;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * Answers {@code plan --live} on a connection of its own. All that it does is rolled back, and its
 * locks block no read and no write.
 */
public final class Outlooks {
  static final long LOCK_TIMEOUT = 2000;

  /**
   * Tenants are alike but for their rows, so only those are looked at in which some table is
   * largest.
   */
  private static final int MOST_TENANTS = 20;

  private static final String SIZES =
      """
      SELECT relname, relnamespace, (SELECT pg_catalog.sum(pg_catalog.pg_total_relation_size(id)) FROM (SELECT c.oid UNION SELECT relid FROM pg_catalog.pg_partition_tree(c.oid)) tree (id))
      FROM pg_catalog.pg_class c WHERE relname = ANY (?::name[]) AND relnamespace = ANY (?::bigint[]::oid[]) AND relkind IN ('r', 'p', 'm')
      """;

  private record Size(String table, long schema, long bytes) {}

  private final Ledger ledger;
  private final NodeNames names;
  private final Fence fence;
  private final Db db;
  private final List<Work> works;
  private final Map<List<Integer>, Forecast> forecasts = new LinkedHashMap<>();
  private final Map<Integer, Long> locks = new TreeMap<>();

  private Outlooks(Ledger ledger, NodeNames names, Fence fence, Db db, List<Work> works) {
    this.ledger = ledger;
    this.names = names;
    this.fence = fence;
    this.db = db;
    this.works = works;
  }

  public static SpecificRecord answer(
      Ledger ledger, NodeUrl url, Fence fence, Probe probe, NodeNames names) {
    try (Db db = fence.visit(url, url.database(), Duration.ofSeconds(90))) {
      db.execute(
          "SET lock_timeout = " + LOCK_TIMEOUT + "; SET statement_timeout = '60s'; SET jit = off");
      Sessions.resemble(fence, db, url.database());
      return new Outlooks(ledger, names, fence, db, probe.getWorks()).outlook();
    } catch (SQLException e) {
      return new Excuse(url.secrets().hideParts(Diagnosis.message(e)), false);
    }
  }

  private Outlook outlook() throws SQLException {
    lookAt(null);
    Optional<Tenancy> tenancy =
        works.stream().map(Work::getTenancy).filter(Objects::nonNull).findFirst();
    if (tenancy.isPresent()) {
      lookAtTenants(Census.take(db, ledger, tenancy.get()));
    }
    LockTable.Usage usage = LockTable.Usage.of(db, db.pid());
    return new Outlook(
        forecasts.values().stream()
            .filter(
                each ->
                    each.getTable() != null
                        || each.getWay() != Way.AS_WRITTEN
                        || !each.getObstacles().isEmpty())
            .toList(),
        locks.entrySet().stream()
            .map(need -> new LockNeed(need.getKey(), need.getValue()))
            .toList(),
        new LockRoom(usage.space().setting(), usage.space().slots(), usage.others()));
  }

  private void lookAtTenants(Census census) throws SQLException {
    Map<Long, String> tenants = new LinkedHashMap<>();
    census.active().stream()
        .filter(tenant -> !tenant.stopsSagas())
        .forEach(tenant -> tenants.put(tenant.finding().schema(), tenant.name()));
    String[] named =
        works.stream()
            .filter(work -> work.getTenancy() != null)
            .flatMap(Sql::of)
            .flatMap(Sql::withBody)
            .flatMap(sql -> sql.names().stream())
            .distinct()
            .toArray(String[]::new);
    List<Size> sizes =
        db.list(
            SIZES,
            row -> new Size(row.getString(1), row.getLong(2), row.getLong(3)),
            named,
            tenants.keySet().stream().mapToLong(Long::longValue).toArray());
    Set<String> measured = new HashSet<>();
    List<Size> largest =
        sizes.stream().sorted(Comparator.comparingLong(Size::bytes).reversed()).toList().stream()
            .filter(size -> measured.add(size.table()))
            .toList();
    for (long schema :
        Stream.concat(
                largest.stream().map(Size::schema),
                tenants.keySet().stream().limit(largest.isEmpty() ? 1 : 0))
            .distinct()
            .limit(MOST_TENANTS)
            .toList()) {
      lookAt(new Tenant(requireNonNull(tenants.get(schema)), tenants.size()));
    }
    Map<String, Long> totals =
        sizes.stream()
            .collect(
                Collectors.groupingBy(
                    size -> Db.name(size.table()), Collectors.summingLong(Size::bytes)));
    for (Forecast forecast : forecasts.values()) {
      if (forecast.getTenant() != null && forecast.getSize() > 0) {
        forecast.setDisk(
            Math.round(
                (double) forecast.getDisk()
                    * totals.getOrDefault(
                        QualifiedNames.afterSchema(requireNonNull(forecast.getTable()))
                            .substring(1),
                        forecast.getSize())
                    / forecast.getSize()));
      }
    }
    for (Census.Entry barred :
        census.all().stream().filter(Census.Entry::stopsSagas).limit(MOST_TENANTS).toList()) {
      forecasts.values().stream()
          .filter(forecast -> works.get(forecast.getWork()).getTenancy() != null)
          .reduce(
              (first, next) ->
                  works
                              .get(first.getWork())
                              .getPlan()
                              .getStatements()
                              .get(first.getPosition())
                              .getKind()
                          == Kind.SETTING
                      ? next
                      : first)
          .ifPresent(
              first ->
                  first
                      .getObstacles()
                      .add(
                          Failure.newBuilder(
                                  Failures.of(
                                      Cause.SCRIPT,
                                      names.node(),
                                      "the script cannot run in this tenant"))
                              .setTenant(barred.name())
                              .setHint(census.advice(barred, names.node()))
                              .build()));
    }
  }

  private record Tenant(String name, int among) {}

  /** At the works that run in each tenant, or else at the others. */
  private void lookAt(@Nullable Tenant tenant) throws SQLException {
    Forecaster forecaster = new Forecaster(db);
    for (int number = 0; number < works.size(); number++) {
      Work work = works.get(number);
      if ((work.getTenancy() == null) != (tenant == null)) {
        forecaster.pass(work);
        continue;
      }
      ScriptRun run =
          new ScriptRun(
              Job.decided(0, 0, work, false), names, fence, new Watch(fence), ledger, false);
      LockCount count = new LockCount();
      db.send("BEGIN");
      if (tenant != null) {
        db.send(TenantSession.entering(run, db, tenant.name(), tenant.among()));
      }
      forecaster
          .of(run, number, count)
          .forEach(
              forecast ->
                  forecasts.merge(
                      List.of(forecast.getWork(), forecast.getPosition()),
                      forecast,
                      Outlooks::larger));
      db.send("ROLLBACK");
      if (tenant != null && tenant.among() > 1) {
        locks.merge(
            number,
            count.total()
                * (run.job.isBatched()
                    ? Math.min(tenant.among(), work.getOptions().getTenantBatch())
                    : tenant.among()),
            Math::max);
      }
    }
  }

  /** With the obstacles of both, each once. */
  private static Forecast larger(Forecast one, Forecast other) {
    Forecast larger = other.getSize() > one.getSize() ? other : one;
    Set<String> messages = new HashSet<>();
    larger.setObstacles(
        new ArrayList<>(
            Stream.concat(one.getObstacles().stream(), other.getObstacles().stream())
                .toList()
                .stream()
                .filter(failure -> messages.add(failure.getMessage()))
                .toList()));
    return larger;
  }
}
