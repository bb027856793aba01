package dev.lockstep.simulation;

import dev.lockstep.node.Job;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.TenantCensus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The tenants of a modelled database, each with the versions that have run in it. */
final class ModelTenants {
  private final Map<String, List<Long>> tenants = new TreeMap<>();

  /** Those that sagas leave out until they have caught up. */
  private final Set<String> behind = new TreeSet<>();

  /** The node's versions that are for its tenants. */
  private final List<Long> history = new ArrayList<>();

  Set<String> level() {
    return tenants.keySet().stream()
        .filter(name -> !behind.contains(name))
        .collect(Collectors.toSet());
  }

  TenantCensus census(Job job) {
    return job.place() != Job.Place.EACH_TENANT
        ? null
        : TenantCensus.newBuilder()
            .setActive(level().size())
            .setLeftOut(behind.size())
            .setExamples(List.copyOf(behind))
            .setGone(0)
            .setGoneExamples(List.of())
            .setCanCatchUp(!behind.isEmpty())
            .setEmptyFounders(0)
            .build();
  }

  void run(Job job, Set<String> names) {
    if (job.place() == Job.Place.EACH_TENANT) {
      history.add(job.version());
      names.stream()
          .filter(tenants::containsKey)
          .forEach(name -> tenants.get(name).add(job.version()));
    }
  }

  void change(AlterTenant request) {
    switch (request.getAction()) {
      case ADD -> tenants.putIfAbsent(request.getName(), new ArrayList<>(history));
      case REMOVE -> {
        tenants.remove(request.getName());
        behind.remove(request.getName());
      }
      case CATCH_UP -> {
        behind.forEach(name -> tenants.put(name, new ArrayList<>(history)));
        behind.clear();
      }
    }
  }

  /** The application makes an empty schema that matches the pattern. */
  void appear(String name) {
    if (tenants.putIfAbsent(name, new ArrayList<>()) == null) {
      behind.add(name);
    }
  }

  void goBackTo(long version) {
    history.removeIf(each -> each > version);
    tenants.values().forEach(versions -> versions.removeIf(each -> each > version));
  }

  void requireLevel() {
    Referee.require(behind.isEmpty(), "a tenant never stays behind once a saga has met it");
    Referee.require(
        tenants.values().stream().allMatch(history::equals),
        "a tenant never misses a version or has one twice");
  }
}
