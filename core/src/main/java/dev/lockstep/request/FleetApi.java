package dev.lockstep.request;

import dev.lockstep.document.DoctorReport;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.document.ToolHistoriesReport;
import dev.lockstep.probe.Tenants;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What can be asked of one fleet, over HTTP or directly. A request that cannot be done throws
 * {@link Refused}. A method with a {@code wait} answers as soon as what it names has happened, and
 * otherwise once that time is up.
 */
public interface FleetApi {
  /** As {@code since}: only the saga's end is awaited. */
  long TO_THE_END = Long.MAX_VALUE;

  SagaReport submit(SubmitRequest request);

  /** Waits for its end, or for a revision above {@code since}. */
  SagaReport saga(String id, Duration wait, long since);

  SagaReport.Page sagas(SagaQuery query);

  SagaReport cancel(String id);

  SagaReport approve(String id, Approval approval);

  /** Pauses the backfills of a saga, or lets them go on. */
  SagaReport steerBackfill(String id, boolean pause);

  HistoryReport history(HistoryName which);

  HistoryReport migrate(FilesRequest request);

  HistoryReport undo(FilesRequest request);

  HistoryReport mark(MarkRequest request);

  ToolHistoriesReport toolHistories(List<String> tables, boolean shared);

  FleetReport nodes();

  NodeReport addNode(NewNode request);

  NodeReport moveNode(String name, String url);

  NodeReport pauseNode(String name);

  NodeReport resumeNode(String name, JoinRequest request);

  NodeReport removeNode(String name, boolean forget);

  TenantsReport tenants(Tenants.Filter filter);

  TenantRequestReport addTenant(NewTenant request);

  /** The node is needed only if several have a tenant of that name. */
  TenantRequestReport removeTenant(String name, @Nullable String node, boolean forget);

  /** Waits for its end. */
  TenantRequestReport tenantRequest(long request, Duration wait);

  /**
   * Waits for a version, or for the visible trial to be another than {@code trial}, where an empty
   * text is none, or to be past a {@code wave} other than 0.
   */
  FleetReport.Version version(long atLeast, @Nullable String trial, long wave, Duration wait);

  /** Waits for another revision. */
  FleetReport.Revision revision(long since, Duration wait);

  /** Waits for a version after the given one. */
  FleetReport.Changes changes(long after, int limit, Duration wait);

  /** It changes nothing. */
  LivePlanReport plan(LivePlanRequest request);

  DriftReport drift(List<String> ignore);

  DoctorReport doctor();
}
