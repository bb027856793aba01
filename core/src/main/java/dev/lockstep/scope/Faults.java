package dev.lockstep.scope;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Limits;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Exclusion;
import dev.lockstep.schemas.FailedTarget;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Fault;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The targets in which a script has failed, grouped by cause. Their room is bounded, however many
 * fail.
 */
public final class Faults {
  /** Beyond these, errors are grouped by their SQLSTATE alone. */
  private static final int MOST_CAUSES = 50;

  private static final int MOST_NAMED = 5 * Limits.LEFT_OUT;
  private static final String OTHER_ERRORS = "other errors of this kind";

  private final Map<List<String>, Fault> byCause = new LinkedHashMap<>();
  private final Set<FailedTarget> named = new HashSet<>();
  private int count;

  public Faults() {}

  public Faults(List<Fault> known) {
    addAll(known);
  }

  /** Its node and tenant are the target. */
  public Faults add(Failure failure) {
    return addAll(List.of(new Fault(failure, List.of(targetOf(failure)), 1)));
  }

  /** A target that is known already keeps its first error. */
  public Faults addAll(List<Fault> more) {
    for (Fault fault : more) {
      List<FailedTarget> fresh =
          fault.getTargets().stream().filter(target -> !named.contains(target)).toList();
      int added = fault.getCount() - fault.getTargets().size() + fresh.size();
      if (added > 0) {
        Fault group = groupOf(fault.getFailure());
        fresh.stream()
            .limit(MOST_NAMED - named.size())
            .filter(named::add)
            .forEach(group.getTargets()::add);
        group.setCount(group.getCount() + added);
        count += added;
      }
    }
    return this;
  }

  public int count() {
    return count;
  }

  public boolean has(Failure failure) {
    return named.contains(targetOf(failure));
  }

  /** Whether so many have failed that no saga could go on without them. */
  public boolean areTooMany() {
    return count > Limits.LEFT_OUT;
  }

  public Optional<Failure> first() {
    return byCause.values().stream().findFirst().map(Fault::getFailure);
  }

  /** Whether it says "not supported", as Lockstep's guards do. They do not judge a catch-up. */
  public static boolean isRefusal(Failure failure) {
    return "0A000".equals(failure.getSqlstate());
  }

  /** Whether the script has failed in one tenant, which the others can go on without. */
  public static boolean isOfOneTenant(Failure failure) {
    return failure.getCause() == Cause.SCRIPT && failure.getTenant() != null;
  }

  public Optional<Failure> refusal() {
    return byCause.values().stream().map(Fault::getFailure).filter(Faults::isRefusal).findFirst();
  }

  public List<Fault> list() {
    return new ArrayList<>(byCause.values());
  }

  /** The error of a node that has failed as a whole. */
  public Optional<Failure> of(String node) {
    return find(new FailedTarget(node, null)::equals);
  }

  /** The error of a tenant of this name, on whichever node. */
  public Optional<Failure> ofTenant(String name) {
    return find(target -> name.equals(target.getTenant()));
  }

  private Optional<Failure> find(Predicate<FailedTarget> wanted) {
    return byCause.values().stream()
        .flatMap(
            fault ->
                fault.getTargets().stream()
                    .filter(wanted)
                    .map(
                        target ->
                            Failure.newBuilder(fault.getFailure())
                                .setNode(target.getNode())
                                .setTenant(target.getTenant())
                                .build()))
        .findFirst();
  }

  /** The tenants among them, for a saga that would make this version. */
  public List<Exclusion> exclusions(long version, String saga) {
    List<Exclusion> exclusions = new ArrayList<>();
    for (Fault fault : byCause.values()) {
      fault.getTargets().stream()
          .filter(target -> target.getTenant() != null)
          .collect(
              Collectors.groupingBy(
                  FailedTarget::getNode,
                  TreeMap::new,
                  Collectors.mapping(
                      target -> requireNonNull(target.getTenant()), Collectors.toList())))
          .forEach(
              (node, tenants) ->
                  exclusions.add(
                      new Exclusion(node, tenants, problem(version, saga, fault.getFailure()))));
    }
    return exclusions;
  }

  /** What is kept beside a target that lacks a version. */
  public static String problem(long version, String saga, Failure failure) {
    return "version " + version + " (" + saga + "): " + Failures.describeAlone(failure);
  }

  private Fault groupOf(Failure failure) {
    Failure shown =
        byCause.size() < MOST_CAUSES || byCause.containsKey(causeOf(failure))
            ? failure
            : Failure.newBuilder(Failures.of(failure.getCause(), failure.getNode(), OTHER_ERRORS))
                .setTenant(failure.getTenant())
                .setSqlstate(failure.getSqlstate())
                .build();
    return byCause.computeIfAbsent(causeOf(shown), cause -> new Fault(shown, new ArrayList<>(), 0));
  }

  /** A message may name the tenant that it is about. */
  private static List<String> causeOf(Failure failure) {
    String tenant = failure.getTenant();
    return List.of(
        String.valueOf(failure.getSqlstate()),
        String.valueOf(failure.getLine()),
        tenant == null ? failure.getMessage() : failure.getMessage().replace(tenant + ".", "."));
  }

  private static FailedTarget targetOf(Failure failure) {
    return new FailedTarget(requireNonNull(failure.getNode()), failure.getTenant());
  }
}
