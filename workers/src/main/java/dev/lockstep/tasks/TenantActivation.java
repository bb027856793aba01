package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.catalog.TenantCatalog;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.RaisedError;
import dev.lockstep.tenant.Census;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What a tenant needs besides the fleet's versions before it is active: the init script if it is
 * new, the change that its node has on trial, and the schema of the others.
 */
final class TenantActivation {
  /** Several, so that one tenant's drift does not keep another out. */
  private static final int PEERS = 3;

  private final TenantSteps steps;
  private final ChangeTenant order;
  private final Supplier<CatchUpSlice.Source> changes;
  private final Map<String, Long> peers;

  /** {@code peers} are the schemas that it may have to match. */
  TenantActivation(
      TenantSteps steps,
      ChangeTenant order,
      Supplier<CatchUpSlice.Source> changes,
      Map<String, Long> peers) {
    this.steps = steps;
    this.order = order;
    this.changes = changes;
    this.peers = peers;
  }

  static Map<String, Long> peers(Census census) {
    Map<String, Long> peers = new LinkedHashMap<>();
    census.active().stream()
        .limit(PEERS)
        .forEach(peer -> peers.put(peer.name(), peer.finding().schema()));
    return peers;
  }

  /** Empty if the fleet has none. */
  Optional<Change> initScript() throws RaisedError {
    long version = order.getTenancy().getInitAt();
    if (version == 0) {
      return Optional.empty();
    }
    try (CatchUpSlice.Source source = changes.get()) {
      Change change = source.version(version);
      if (change.getRecovered()) {
        throw new RaisedError(
            Cause.SCRIPT,
            null,
            "no ledger has the init script of new tenants, because that spells a password out",
            "Give it again, with lockstep tenant init.");
      }
      return Optional.of(change);
    } catch (Problem e) {
      throw new RaisedError(Cause.TRANSIENT, null, String.valueOf(e.getMessage()), null);
    }
  }

  /**
   * The change that all the node's active tenants have on trial. Nothing is staged for it, so only
   * a new tenant can take it. Call it under the roster's lock.
   */
  Optional<Change> trial(Db db, long version, boolean isNew) throws SQLException {
    Optional<TrialRow> row = steps.wholeTrial(db, version);
    Optional<Work> work =
        row.isEmpty() ? Optional.empty() : steps.ledger().trial.work(db, version + 1);
    if (row.isEmpty() || work.filter(shared -> shared.getTenancy() == null).isPresent()) {
      return Optional.empty();
    }
    if (work.isEmpty() || !isNew) {
      throw TenantSteps.onTrial("the node is", row.get());
    }
    return Optional.of(
        new Change(
            steps.names().fleetId(),
            version + 1,
            Limits.NO_SAGA,
            0L,
            work.get(),
            List.of(),
            false));
  }

  /** The peers may have gone ahead or fallen behind since they were chosen. */
  void requireMatch(Db db, String name, long schema, boolean hidden) throws SQLException {
    if (mismatch(db, name, schema, peers).isEmpty()) {
      return;
    }
    Map<String, Long> present = peers(Census.take(db, steps.ledger(), order.getTenancy()));
    present.remove(name);
    Optional<String> mismatch = mismatch(db, name, schema, present);
    if (mismatch.isPresent()) {
      throw new RaisedError(
          Cause.SCRIPT,
          null,
          mismatch.get(),
          (hidden
                  ? "lockstep tenant base gives the fleet a script that makes a whole tenant."
                  : "If it is older, give --at VERSION; lockstep drift shows the differences.")
              + " To take it in anyway, give --as-is.");
    }
  }

  private Optional<String> mismatch(Db db, String name, long schema, Map<String, Long> others)
      throws SQLException {
    Map<String, Long> schemas = new LinkedHashMap<>(others);
    schemas.put(name, schema);
    Map<String, List<Item>> items = new LinkedHashMap<>();
    new TenantCatalog(db, new Ignored(order.getIgnore()), order.getRoles())
        .read(schemas, items::put);
    List<Item> own = requireNonNull(items.remove(name));
    return items.containsValue(own)
        ? Optional.empty()
        : items.entrySet().stream()
            .findFirst()
            .map(
                peer ->
                    "it differs from tenant "
                        + peer.getKey()
                        + " in "
                        + Texts.names(Catalog.differences(own, peer.getValue())));
  }
}
