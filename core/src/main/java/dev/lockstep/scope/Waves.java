package dev.lockstep.scope;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.Wave;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The targets of a trial, which grow with each wave. */
public final class Waves {
  private static final Wave NONE = new Wave(0, List.of(), List.of(), 0, Map.of());

  private Waves() {}

  /**
   * Whether a node may have the trial's change in only some of its tenants, so that its ledger must
   * say which.
   */
  public static boolean goByTenant(Options options, boolean perTenant) {
    return perTenant
        && Plans.isTrial(options)
        && (!options.getCanaryTenants().isEmpty()
            || options.getTenantBatch() > 0
            || options.getLeaveOutFailed() > 0);
  }

  /** {@code members} are those that a share of the nodes picks from. */
  public static Wave first(Options options, List<String> members) {
    return next(NONE, options.getCanary(), options.getCanaryTenants(), members);
  }

  /** The nodes and the tenants are names or shares. */
  public static Wave next(
      Wave last, List<String> nodes, List<String> tenants, List<String> members) {
    return new Wave(
        last.getNumber() + 1,
        union(last.getNodes(), names(nodes), Share.among(nodes).pick(members)),
        union(last.getTenants(), names(tenants), List.of()),
        Math.max(last.getShare(), Share.among(tenants).parts()),
        last.getQuotas());
  }

  public static boolean haveOneReach(Wave one, Wave other) {
    return one.getNodes().equals(other.getNodes())
        && one.getTenants().equals(other.getTenants())
        && one.getShare() == other.getShare();
  }

  /** The wave with its quotas, by what the members have said of their tenants. */
  public static Wave apportion(Wave wave, Map<String, TenantCensus> censuses) {
    Map<String, Integer> counts = new TreeMap<>();
    censuses.forEach((node, census) -> counts.put(node, census.getActive()));
    Map<String, Integer> quotas = new TreeMap<>(new Share(wave.getShare()).spread(counts));
    censuses.forEach(
        (node, census) -> {
          if (!census.getNamed().isEmpty()) {
            quotas.putIfAbsent(node, 0);
          }
        });
    return Wave.newBuilder(wave).setQuotas(quotas).build();
  }

  /** Whether the node has any of the wave's targets. */
  public static boolean reaches(Wave wave, String node) {
    return wave.getNodes().contains(node) || wave.getQuotas().containsKey(node);
  }

  /**
   * Those among a node's tenants that the wave is for. Until it is {@code apportioned} they may be
   * a few more.
   */
  public static Set<String> tenants(Wave wave, String node, List<String> all, boolean apportioned) {
    if (wave.getNodes().contains(node)) {
      return Set.copyOf(all);
    }
    Set<String> chosen = new HashSet<>(wave.getTenants());
    chosen.addAll(
        apportioned
            ? Share.first(wave.getQuotas().getOrDefault(node, 0), all)
            : new Share(wave.getShare()).pick(all));
    return chosen;
  }

  public static List<String> names(List<String> words) {
    return words.stream().filter(word -> !Share.isMeant(word)).toList();
  }

  /** What is wrong with some names and shares. */
  public static Optional<String> problem(List<String> words) {
    if (words.stream().anyMatch(word -> Share.isMeant(word) && Share.parse(word).isEmpty())) {
      return Optional.of(
          "a share is above 0% and at most 100%, with at most two decimals, like 0.5% or 25%");
    }
    if (words.size() > Limits.NAMED_TENANTS) {
      return Optional.of(
          "a trial names at most " + Limits.NAMED_TENANTS + " targets; give a share instead");
    }
    return words.stream().allMatch(word -> TenantPattern.isName(word) || Names.isValid(word))
        ? Optional.empty()
        : Optional.of("a canary's name is not that of a node or a tenant");
  }

  private static List<String> union(List<String> one, List<String> two, List<String> three) {
    return Stream.of(one, two, three).flatMap(List::stream).distinct().sorted().toList();
  }
}
