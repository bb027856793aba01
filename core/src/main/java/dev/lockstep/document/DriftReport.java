package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the nodes' schemas differ. It is {@code complete} if every member was compared. Only a run
 * without a server finds nodes that are {@code behind}.
 */
@RecordBuilder
public record DriftReport(
    boolean drift,
    long version,
    boolean complete,
    List<String> compared,
    List<Skipped> skipped,
    int count,
    List<String> differing,
    List<Difference> differences,
    @JsonInclude(NON_NULL) @Nullable Tenants tenants,
    @JsonInclude(NON_EMPTY) List<Behind> behind,
    List<FindingReport> findings)
    implements DriftReportBuilder.With {
  public enum Change {
    EXTRA,
    MISSING,
    CHANGED
  }

  /**
   * An object that is otherwise on {@code nodes} than on those that it is held {@code against}.
   *
   * @param advisory another major version of PostgreSQL can explain it
   * @param leftOut only tenants that sagas leave out have it, so it is no drift
   * @param summary where it is so, in words
   * @param mend the SQL that ends it
   */
  @RecordBuilder
  public record Difference(
      String kind,
      String object,
      String parent,
      Change change,
      @JsonInclude(NON_EMPTY) List<Facet> facets,
      List<String> nodes,
      List<String> against,
      @JsonInclude(NON_DEFAULT) int tenantCount,
      @JsonInclude(NON_EMPTY) List<Tenant> tenants,
      boolean tie,
      boolean advisory,
      @JsonInclude(NON_DEFAULT) boolean leftOut,
      String summary,
      @Nullable String mend)
      implements DriftReportDifferenceBuilder.With {
    public boolean isDrift() {
      return !advisory && !leftOut;
    }
  }

  public record Facet(String name, @Nullable String expected, @Nullable String found) {}

  /** Tenants in groups that have one schema. Only the odd groups are listed whole. */
  public record Tenants(
      int count,
      int groupCount,
      int groupsCompared,
      int leftOutCount,
      List<Group> groups,
      List<Tenant> leftOut,
      int aheadCount,
      List<Tenant> ahead) {}

  public record Group(int count, List<Tenant> tenants) {}

  public record Tenant(String name, String node) {}

  public record Behind(String node, long version) {}
}
