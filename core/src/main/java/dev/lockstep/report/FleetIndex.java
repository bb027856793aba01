package dev.lockstep.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.FleetReport;
import dev.lockstep.document.Json;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.input.Secrets;
import dev.lockstep.round.SagaOf;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.TenantRequestEnded;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SortedStore;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * A fleet's state, with what only people need and the deciders do not keep. That is derived from
 * the entries, into a store.
 */
public record FleetIndex(FleetView fleet, SortedStore store, boolean hasServer) {
  /** Call it before an entry is applied. It reads only the input. */
  public void noteInput(Entry entry) {
    new NodeErrors(store, fleet).note(entry);
    if (entry.getInput() instanceof Outcome outcome && outcome.getLockedMillis() > 0) {
      SagaOf.event(outcome.getEvent())
          .filter(saga -> outcome.getLockedMillis() > lockedMillis(saga))
          .ifPresent(saga -> store.putNumber(key("locked", saga), outcome.getLockedMillis()));
    }
  }

  /** The longest that any node has reported, or 0. */
  long lockedMillis(long saga) {
    return store.number(key("locked", saga), 0);
  }

  /** Call it once an entry is applied. A chain's script is kept once, with its last step. */
  public void noteFacts(Entry entry) {
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaAccepted accepted) {
        Outline outline = accepted.getOutline();
        noteText(
            outline,
            outline.getStep() == outline.getSteps() && entry.getInput() instanceof Planned planned
                ? Secrets.mask(planned.getSubmit().getSql())
                : "");
      } else if (fact instanceof SagaRecovered recovered) {
        noteText(recovered.getOutline(), "");
      } else if (fact instanceof TenantRequestEnded ended) {
        store.put(
            key("tenant-request", ended.getCall()), Json.bytes(TenantRequestReport.of(ended)));
      }
    }
  }

  public SagaIndex sagas() {
    return new SagaIndex(store, fleet.name());
  }

  /**
   * What a search looks through, in lower case: the saga's id, and its script with the passwords
   * masked.
   */
  public String textOf(long saga) {
    return new String(requireNonNullElse(store.get(key("text", saga)), new byte[0]), UTF_8);
  }

  /** A request that is waiting, or has ended. */
  public Optional<TenantRequestReport> tenantRequest(long call) {
    return Optional.ofNullable(store.get(key("tenant-request", call)))
        .map(stored -> Json.read(stored, TenantRequestReport.class))
        .or(
            () ->
                !fleet.exists()
                    ? Optional.empty()
                    : fleet.tenantRequests().stream()
                        .filter(request -> request.getCall() == call)
                        .findFirst()
                        .map(TenantRequestReport::of));
  }

  /** The versions after a given one that every member has confirmed, oldest first. */
  public FleetReport.Changes changes(long after, int limit) {
    return new FleetReport.Changes(
        fleet.confirmed(),
        LongStream.rangeClosed(after + 1, fleet.confirmed())
            .limit(limit)
            .mapToObj(version -> fleet.saga(sagas().sagaOfVersion(version)))
            .map(
                saga ->
                    new FleetReport.Change(
                        fleet.name(),
                        saga.version(),
                        saga.id(),
                        SagaReports.time(saga.startedAt()),
                        List.copyOf(saga.reshaped()),
                        List.copyOf(saga.warnings())))
            .toList());
  }

  private void noteText(Outline outline, String script) {
    store.put(
        key("text", outline.getNumber()),
        (outline.getId() + "\n" + script).toLowerCase(Locale.ROOT).getBytes(UTF_8));
  }

  private String key(String kind, long number) {
    return kind + "/" + fleet.name() + "/" + number;
  }
}
