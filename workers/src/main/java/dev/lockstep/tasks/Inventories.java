package dev.lockstep.tasks;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.catalog.TenantCatalog;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Digests;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Inventory;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.TenantGroup;
import dev.lockstep.schemas.TenantList;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Answers questions about the schema and the tenants. */
final class Inventories {
  private static final int ADVISED = 10;

  private Inventories() {}

  /** Answers a probe on a connection of its own, so that it need not wait for an index build. */
  static SpecificRecord answer(
      Ledger ledger, NodeUrl url, Fence fence, Probe probe, NodeNames names) {
    try (Db db = fence.visit(url, url.database(), Duration.ofSeconds(150))) {
      db.execute(Catalog.PINNED);
      long version = ledger.version(db);
      Optional<TrialRow> trial = new LedgerHistory(names, db).trialAfter(version);
      Census census =
          probe.getTenancy() == null ? null : Census.take(db, ledger, probe.getTenancy());
      if (probe.getQuestion() == Question.TENANTS) {
        return new TenantList(
            census == null
                ? List.of()
                : census.all().stream()
                    .filter(
                        entry ->
                            probe.getTenant() == null || entry.name().equals(probe.getTenant()))
                    .map(
                        entry ->
                            census.describe(
                                entry,
                                names.node(),
                                version
                                    + (trial.filter(row -> !row.getByTenant()).isPresent()
                                        ? 1
                                        : 0)))
                    .toList());
      }
      Inventory inventory = inventory(db, version, census, probe, names.node());
      inventory.setTrial(trial.filter(row -> !row.getByTenant()).map(TrialRow::getId).orElse(null));
      return ledger.version(db) != version
              || !new LedgerHistory(names, db).trialAfter(version).equals(trial)
          ? new Excuse("a saga committed meanwhile", true)
          : inventory;
    } catch (SQLException e) {
      // An object that is dropped while it is being read gives an internal error.
      return new Excuse(
          Diagnosis.message(e),
          Set.of("55P03", "XX000", "42P01").contains(requireNonNullElse(e.getSQLState(), "")));
    } catch (Fence.Lost e) {
      throw e;
    } catch (Problem e) {
      return new Excuse(String.valueOf(e.getMessage()), false);
    }
  }

  static Inspected fingerprint(Db db, Ledger ledger, Inspect order) throws SQLException {
    Census census = census(db, ledger, order);
    Ignored ignored = new Ignored(order.getIgnore());
    List<Item> items = shared(db, census, ignored, order.getRoles());
    // Sets, because nodes have different numbers of tenants.
    Set<String> digests = new TreeSet<>();
    Set<String> portable = new TreeSet<>();
    if (census != null && order.getWithTenants()) {
      new TenantCatalog(db, ignored, order.getRoles())
          .read(
              census.schemas(entry -> entry.state() == TenantState.ACTIVE),
              (name, own) -> {
                digests.add(Catalog.digest(own));
                portable.add(Catalog.portableDigest(own));
              });
    }
    return Inspected.newBuilder()
        .setCall(order.getCall())
        .setDigest(Catalog.digest(items))
        .setPortable(Catalog.portableDigest(items))
        .setTenants(digest(digests))
        .setTenantsPortable(digest(portable))
        .build();
  }

  /** What lies outside the tenants, and in the first of them. */
  static List<Item> sample(Db db, @Nullable Census census, Inspect order) throws SQLException {
    Ignored ignored = new Ignored(order.getIgnore());
    List<Item> items = new ArrayList<>(shared(db, census, ignored, order.getRoles()));
    if (census != null && !census.active().isEmpty()) {
      items.addAll(sample(db, census.active().get(0), order));
    }
    return items;
  }

  /** With all its partitions. */
  static List<Item> sample(Db db, Census.Entry tenant, Inspect order) throws SQLException {
    return new TenantCatalog(db, new Ignored(order.getIgnore()), order.getRoles())
        .readWhole(tenant.name(), tenant.finding().schema());
  }

  /** By the tenants' names. */
  static Map<String, String> digests(Db db, List<Census.Entry> tenants, Inspect order)
      throws SQLException {
    Map<String, String> digests = new LinkedHashMap<>();
    new TenantCatalog(db, new Ignored(order.getIgnore()), order.getRoles())
        .read(
            tenants.stream()
                .collect(Collectors.toMap(Census.Entry::name, tenant -> tenant.finding().schema())),
            (name, items) -> digests.put(name, Catalog.digest(items)));
    return digests;
  }

  static @Nullable Census census(Db db, Ledger ledger, Inspect order) throws SQLException {
    return order.getTenancy() == null ? null : Census.take(db, ledger, order.getTenancy());
  }

  private static String digest(Set<String> tenants) {
    return tenants.isEmpty() ? "" : Digests.of(tenants.toString(), 32);
  }

  /** What lies outside the tenants, which differ from node to node. */
  private static List<Item> shared(
      Db db, @Nullable Census census, Ignored ignored, List<String> roles) throws SQLException {
    return Catalog.readWithout(
        census == null
            ? new long[0]
            : census.schemas(entry -> true).values().stream().mapToLong(oid -> oid).toArray(),
        db,
        ignored,
        roles);
  }

  private static Inventory inventory(
      Db db, long version, @Nullable Census census, Probe probe, String node) throws SQLException {
    Ignored ignored = new Ignored(probe.getArguments());
    TenantCatalog tenants = new TenantCatalog(db, ignored, probe.getRoles());
    boolean wantsItems = probe.getQuestion() == Question.ITEMS;
    List<Item> items = new ArrayList<>();
    if (census != null && probe.getTenant() != null) {
      tenants.read(
          census.schemas(entry -> entry.name().equals(probe.getTenant())),
          (name, own) -> items.addAll(own));
    } else {
      items.addAll(shared(db, census, ignored, probe.getRoles()));
    }
    return new Inventory(
        version,
        db.majorVersion(),
        Catalog.digest(items),
        wantsItems ? items : List.of(),
        census == null || wantsItems ? List.of() : groups(census, tenants),
        null,
        census == null || wantsItems ? List.of() : TenantScope.names(census.ahead()),
        census == null || wantsItems
            ? List.of()
            : TenantScope.names(census.all().stream().filter(Inventories::isOnlyBehind).toList()),
        census == null || wantsItems
            ? List.of()
            : census.all().stream()
                .filter(entry -> entry.isLeftOut() || entry.stopsSagas())
                .sorted(Comparator.comparing(entry -> !entry.stopsSagas()))
                .limit(ADVISED)
                .map(entry -> census.describe(entry, node, version))
                .toList());
  }

  /** What it lacks is not to be mended by hand. */
  private static boolean isOnlyBehind(Census.Entry tenant) {
    return tenant.state() == TenantState.BEHIND && !tenant.finding().progress().mustMatch();
  }

  private static List<TenantGroup> groups(Census census, TenantCatalog catalog)
      throws SQLException {
    Map<String, TenantGroup> groups = new LinkedHashMap<>();
    catalog.read(
        census.schemas(
            entry ->
                entry.state() != TenantState.REMOVED
                    && entry.state() != TenantState.AHEAD
                    && !isOnlyBehind(entry)),
        (name, items) -> {
          TenantGroup group =
              groups.computeIfAbsent(
                  Catalog.digest(items),
                  digest -> new TenantGroup(digest, new ArrayList<>(), new ArrayList<>()));
          (census.find(name).orElseThrow().isLeftOut() ? group.getLeftOut() : group.getActive())
              .add(name);
        });
    return List.copyOf(groups.values());
  }
}
