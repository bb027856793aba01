package dev.lockstep.tenant;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.Fence;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Effects;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Keeps a tenant's script from changing what belongs to no tenant. A name that a tenant lacks is
 * looked for further along the search path, so {@code DROP TABLE IF EXISTS} could drop a shared
 * table. PostgreSQL tells what has changed; the statements only tell which of them has done it.
 */
public final class OtherSchemas {
  /** A statement of a script. */
  record Place(ScriptRun run, int position) {
    Sql sql() {
      return run.sql(position);
    }
  }

  record Offence(Place place, String object, String remedy) {}

  /**
   * The relations, types and functions that a transaction has locked, unless they are seen to be
   * the tenants'.
   */
  private static final String LOCKED =
      """
      SELECT catalog, id, schema IS NOT NULL, writes FROM (
        SELECT coalesce(classid, 'pg_catalog.pg_class'::pg_catalog.regclass::oid) AS catalog, coalesce(relation, objid) AS id, mode IN ('RowExclusiveLock', 'ExclusiveLock') AS writes, CASE
          WHEN relation IS NOT NULL THEN (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = relation)
          WHEN classid = 'pg_catalog.pg_type'::pg_catalog.regclass THEN (SELECT typnamespace FROM pg_catalog.pg_type WHERE oid = objid)
          ELSE (SELECT pronamespace FROM pg_catalog.pg_proc WHERE oid = objid) END AS schema
        FROM pg_catalog.pg_locks
        WHERE pid = ? AND mode NOT IN ('AccessShareLock', 'RowShareLock') AND coalesce(relation, objid) >= 16384
          AND (relation IS NOT NULL OR classid IN ('pg_catalog.pg_type'::pg_catalog.regclass, 'pg_catalog.pg_proc'::pg_catalog.regclass))
        OFFSET 0) locked
      WHERE coalesce(schema, 0)::bigint NOT IN (SELECT pg_catalog.unnest(?::bigint[] || ARRAY['pg_toast', 'lockstep']::pg_catalog.regnamespace[]::oid[]::bigint[]))
        AND coalesce(schema, 0) NOT IN (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname > 'lockstep_old_' AND nspname < 'lockstep_tmp_~')
      """;

  /** Where the search path leads each name, if that is not to the first schema. */
  private static final String ELSEWHERE =
      """
      SELECT pg_catalog.format('%s %s.%I', CASE relkind WHEN 'S' THEN 'sequence' ELSE 'table' END, relnamespace::pg_catalog.regnamespace, relname) FROM pg_catalog.unnest(?::text[]) name
      JOIN pg_catalog.pg_class ON oid = pg_catalog.to_regclass(name)
      WHERE relnamespace <> (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = current_schema) AND relpersistence <> 't'
      """;

  private static final String SHARED = "If that is meant, do it in a script with --shared.";
  private static final String LACKING =
      " If not, a tenant lacks an object of that name, and the search path has led on to this one; lockstep drift shows which.";

  private record Lock(SharedObjects.Id object, boolean seen, boolean writes) {}

  private final Fence fence;
  private final Db transaction;
  private final long[] tenants;
  private final boolean strict;
  private final SharedObjects shared;

  private OtherSchemas(Fence fence, Db transaction, Tenancy tenancy, long[] tenants, boolean strict)
      throws SQLException {
    this.fence = fence;
    this.transaction = transaction;
    this.tenants = tenants;
    this.strict = strict;
    shared = new SharedObjects(fence, transaction, tenancy.getPattern(), tenants);
  }

  /** For a transaction that is yet to run its script in the schemas of these OIDs. */
  public static OtherSchemas beforeVote(ScriptRun run, Db transaction, long[] tenants)
      throws SQLException {
    requireNoTenantNamed(run);
    return new OtherSchemas(
        run.fence, transaction, requireNonNull(run.job.work().getTenancy()), tenants, true);
  }

  /**
   * The fleet's history may hold grants and comments on shared objects, so a catch-up can repeat
   * those.
   */
  public static OtherSchemas beforeCatchUp(
      Fence fence, Db transaction, Tenancy tenancy, long tenant) throws SQLException {
    return new OtherSchemas(fence, transaction, tenancy, new long[] {tenant}, false);
  }

  /**
   * An autocommit step cannot be rolled back, so the names in it are resolved beforehand, in the
   * tenant that the connection has entered.
   */
  public static void beforeAutocommitStep(ScriptRun run, Db db) throws SQLException {
    requireNoTenantNamed(run);
    for (Place place : places(List.of(run)).toList()) {
      Effects effects = place.sql().effects();
      requireInTenant(
          place,
          db,
          Stream.concat(
                  Stream.of(
                          effects.changes(),
                          effects.drops(),
                          effects.creates().stream()
                              .filter(thing -> thing.table() != null)
                              .toList())
                      .flatMap(List::stream)
                      .map(Thing::holder),
                  effects.writes().stream().filter(table -> table.schema().isEmpty()))
              .map(Name::quoted));
      beforeSetval(place, db);
    }
  }

  /** Whether it moves a sequence, which no rollback takes back. */
  public static boolean callsSetval(Sql sql) {
    return sql.calls().stream().anyMatch(call -> call.last().equals("setval"));
  }

  /** For the run's current statement. */
  public static void beforeSetval(ScriptRun run, Db db) throws SQLException {
    beforeSetval(new Place(run, run.position()), db);
  }

  /** A string names the sequence, or its table. */
  private static void beforeSetval(Place place, Db db) throws SQLException {
    requireInTenant(
        place,
        db,
        place
            .sql()
            .withBody()
            .filter(OtherSchemas::callsSetval)
            .flatMap(Sql::literals)
            .filter(text -> text.matches("[\\p{L}_][\\p{L}\\w$]{0,62}|\"[^\"]{1,63}\"")));
  }

  private static void requireInTenant(Place place, Db db, Stream<String> relations)
      throws SQLException {
    String[] names = relations.toArray(String[]::new);
    Optional<String> other =
        names.length == 0
            ? Optional.empty()
            : db.texts(ELSEWHERE, (Object) names).stream().findFirst();
    if (other.isPresent()) {
      throw refusal(new Offence(place, other.get(), SHARED));
    }
  }

  /** Every tenant's run would change that one tenant, and so would every later tenant's. */
  private static void requireNoTenantNamed(ScriptRun run) throws RaisedError {
    TenantPattern pattern =
        new TenantPattern(requireNonNull(run.job.work().getTenancy()).getPattern());
    for (Place place : (Iterable<Place>) places(List.of(run))::iterator) {
      Effects effects = place.sql().effects();
      Optional<String> tenant =
          Stream.concat(
                  effects
                      .names()
                      .filter(name -> !name.isComputed())
                      .flatMap(name -> name.schema().stream()),
                  effects
                      .things()
                      .filter(
                          thing -> thing.kind() == ObjectKind.SCHEMA && !thing.name().isComputed())
                      .map(thing -> thing.name().last()))
              .filter(pattern::matches)
              .findFirst();
      if (tenant.isPresent()) {
        run.failAt(place.position(), "");
        throw new RaisedError(
            Cause.SCRIPT,
            "0A000",
            "the script names the tenant "
                + tenant.get()
                + ", which it would change once for each tenant",
            "Write the name without its schema. " + SHARED);
      }
    }
  }

  /**
   * After the first of several tenants, since the second would fail on what the first has done to a
   * shared table, with an error that hides the cause.
   */
  public void requireUnchangedSoFar(ScriptRun run) throws SQLException {
    if (transaction.list(LOCKED, OtherSchemas::lock, transaction.pid(), tenants).stream()
        .anyMatch(lock -> lock.seen() && !lock.writes())) {
      // The look makes settings of its own.
      transaction.execute("SAVEPOINT lockstep_look");
      requireUnchanged(List.of(run), blamed -> {});
      transaction.execute("ROLLBACK TO lockstep_look; RELEASE lockstep_look");
    }
  }

  /** Once these have run. {@code blame} is told whose statement the error is about. */
  public void requireUnchanged(List<ScriptRun> runs, Consumer<ScriptRun> blame)
      throws SQLException {
    List<Lock> locks =
        new ArrayList<>(transaction.list(LOCKED, OtherSchemas::lock, transaction.pid(), tenants));
    if (locks.stream().anyMatch(lock -> !lock.seen() && !lock.writes())) {
      // What it has dropped is seen only from outside.
      locks.addAll(fence.db.listOften(LOCKED, OtherSchemas::lock, transaction.pid(), tenants));
    }
    Optional<Offence> offence =
        shared
            .find(objects(locks, false).collect(Collectors.toSet()), strict)
            .map(object -> offence(runs, object));
    long[] written = objects(locks, true).mapToLong(SharedObjects.Id::oid).toArray();
    if (offence.isEmpty() && written.length > 0) {
      offence = SharedRows.find(runs, transaction, tenants, written, strict);
    }
    if (offence.isPresent()) {
      blame.accept(offence.get().place().run());
      throw refusal(offence.get());
    }
  }

  /**
   * The first statement that has the object in its effects, else that names it, else that could do
   * anything.
   */
  private static Offence offence(List<ScriptRun> runs, SharedObjects.Changed object) {
    Set<String> bare = object.names().stream().map(Name::last).collect(Collectors.toSet());
    Place place =
        Stream.<Predicate<Sql>>of(
                sql -> sql.effects().names().anyMatch(object.names()::contains),
                sql ->
                    sql.effects()
                        .things()
                        .map(Thing::holder)
                        .anyMatch(name -> name.schema().isEmpty() && bare.contains(name.last())),
                sql ->
                    sql.effects()
                        .things()
                        .anyMatch(
                            thing ->
                                thing.kind().words().equals(object.kind())
                                    && thing.kind().isNameless()),
                sql -> sql.withBody().anyMatch(each -> !Collections.disjoint(each.names(), bare)),
                sql ->
                    object.kind().equals("default acl")
                        && sql.command() instanceof Definition.Grant,
                sql -> sql.effects().unknown() || sql.effects().names().anyMatch(Name::isComputed),
                sql -> sql.effects().runsCode(),
                sql -> true)
            .flatMap(test -> places(runs).filter(each -> test.test(each.sql())).limit(1))
            .findFirst()
            .orElseThrow();
    return new Offence(
        place,
        object.kind() + " " + object.identity(),
        object.kind().equals("extension")
            ? "A database has an extension only once, so only one tenant would get it. " + SHARED
            : SHARED);
  }

  static Stream<Place> places(List<ScriptRun> runs) {
    return runs.stream()
        .flatMap(
            run ->
                IntStream.range(0, run.statements().size())
                    .mapToObj(position -> new Place(run, position)));
  }

  private static RaisedError refusal(Offence offence) {
    offence.place().run().failAt(offence.place().position(), "");
    return new RaisedError(
        Cause.SCRIPT,
        "0A000",
        "the script changes " + offence.object() + ", which is in no tenant that it runs in",
        offence.remedy() + LACKING);
  }

  private static Stream<SharedObjects.Id> objects(List<Lock> locks, boolean written) {
    return locks.stream()
        .filter(lock -> lock.seen() && lock.writes() == written)
        .map(Lock::object)
        .distinct();
  }

  private static Lock lock(ResultSet row) throws SQLException {
    return new Lock(
        new SharedObjects.Id(row.getLong(1), row.getLong(2)), row.getBoolean(3), row.getBoolean(4));
  }
}
