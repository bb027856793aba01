package dev.lockstep.simulation;

import dev.lockstep.input.Texts;
import dev.lockstep.node.Job;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.Wave;
import dev.lockstep.scope.Waves;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tenants of a modelled database, each with the versions that have run in it. */
final class ModelTenants {
  private enum Mark {
    ACTIVE,
    AHEAD,
    DUE,
    BEHIND
  }

  /** {@code at} is what the ledger says of one that is due or behind. */
  private record Tenant(Mark mark, long at, List<Long> versions) {
    Tenant marked(Mark next, long version) {
      return new Tenant(next, version, versions);
    }

    Tenant with(List<Long> more) {
      return new Tenant(mark, at, Stream.concat(versions.stream(), more.stream()).toList());
    }

    Tenant upTo(long version) {
      return new Tenant(
          mark == Mark.AHEAD ? Mark.ACTIVE : mark,
          Math.min(at, version),
          versions.stream().filter(each -> each <= version).toList());
    }
  }

  /** Those in which every script fails for now. */
  final Set<String> broken = new TreeSet<>();

  /** The last wave that it has committed. */
  int wave;

  private final Map<String, Tenant> tenants = new TreeMap<>();

  /** The node's versions that are for its tenants. */
  private final List<Long> history = new ArrayList<>();

  void copyFrom(ModelTenants other) {
    tenants.clear();
    tenants.putAll(other.tenants);
    history.clear();
    history.addAll(other.history);
  }

  /** Those in which a job's script is yet to run. */
  List<String> due(Job job, String node) {
    if (job.place() != Job.Place.EACH_TENANT) {
      return List.of();
    }
    Wave scope = job.work().getWave();
    boolean onlyWave =
        job.row() == Job.Row.TRIAL
            && job.isByTenant()
            && (!job.isRehearsal() || scope.getNumber() > 1);
    Set<String> chosen =
        onlyWave
            ? Waves.tenants(scope, node, with(Mark.ACTIVE, Mark.AHEAD), !job.isRehearsal())
            : tenants.keySet();
    return with(Mark.ACTIVE).stream()
        .filter(name -> chosen.contains(name) && !excluded(job, node).contains(name))
        .toList();
  }

  List<String> awaitingBatches(Job job, String node) {
    return job.row() == Job.Row.TRIAL
        ? due(job, node)
        : with(Mark.DUE).stream()
            .filter(name -> tenants.get(name).at() == job.version() - 1)
            .toList();
  }

  TenantCensus census(Job job, String node) {
    if (job.place() != Job.Place.EACH_TENANT) {
      return null;
    }
    List<String> failing =
        Stream.concat(
                excluded(job, node).stream(), job.isRehearsal() ? broken.stream() : Stream.empty())
            .toList();
    List<String> level =
        with(Mark.ACTIVE, Mark.AHEAD).stream()
            .filter(name -> tenants.get(name).mark() == Mark.AHEAD || !failing.contains(name))
            .toList();
    List<String> behind =
        Stream.concat(
                with(Mark.DUE, Mark.BEHIND).stream(),
                job.row() == Job.Row.VERSION && !job.isRehearsal()
                    ? excluded(job, node).stream()
                    : Stream.empty())
            .distinct()
            .toList();
    Wave scope = job.work().getWave();
    return new TenantCensus(
        level.size(),
        behind.size(),
        behind,
        0,
        List.of(),
        !behind.isEmpty(),
        0,
        with(Mark.AHEAD).size(),
        scope == null ? List.of() : scope.getTenants().stream().filter(level::contains).toList());
  }

  /**
   * The job's own transaction, which has found these due. A trial of the whole node is the
   * database's affair.
   */
  void commit(Job job, String node, List<String> due) {
    if (job.place() != Job.Place.EACH_TENANT || (job.row() == Job.Row.TRIAL && !job.isByTenant())) {
      return;
    }
    if (job.row() == Job.Row.VERSION) {
      history.add(job.version());
      with(Mark.AHEAD).forEach(name -> mark(name, Mark.ACTIVE, 0));
      with(Mark.ACTIVE).stream()
          .filter(excluded(job, node)::contains)
          .forEach(name -> mark(name, Mark.BEHIND, job.version() - 1));
    }
    wave = job.row() == Job.Row.TRIAL ? job.work().getWave().getNumber() : 0;
    for (String name : due.stream().filter(tenants::containsKey).toList()) {
      if (!job.isBatched()) {
        run(job, name);
      } else if (job.row() == Job.Row.VERSION) {
        mark(name, Mark.DUE, job.version() - 1);
      }
    }
  }

  void run(Job job, String name) {
    Referee.require(
        !tenants.get(name).versions().contains(job.version()),
        "a tenant never runs a script twice");
    tenants.put(
        name,
        tenants
            .get(name)
            .with(List.of(job.version()))
            .marked(job.row() == Job.Row.TRIAL ? Mark.AHEAD : Mark.ACTIVE, 0));
  }

  void setBehind(Job job, String name) {
    mark(name, Mark.BEHIND, job.version() - 1);
  }

  List<String> ahead() {
    return with(Mark.AHEAD);
  }

  void takeBack(String name, long version) {
    tenants.put(name, tenants.get(name).upTo(version - 1));
  }

  /** Returns a tenant in which it has failed, or null. */
  String change(AlterTenant request) {
    String name = request.getName();
    switch (request.getAction()) {
      case ADD -> tenants.putIfAbsent(name, new Tenant(Mark.BEHIND, 0, List.of()));
      case REMOVE, FORGET -> {
        if (ahead().contains(name)) {
          return name;
        }
        tenants.remove(name);
        return null;
      }
      case CATCH_UP -> {}
    }
    List<String> lacking =
        with(Mark.DUE, Mark.BEHIND).stream()
            .filter(each -> name.isEmpty() || name.equals(each))
            .toList();
    for (String each : lacking.stream().filter(each -> !broken.contains(each)).toList()) {
      Tenant tenant = tenants.get(each);
      tenants.put(
          each,
          tenant
              .with(history.stream().filter(version -> version > tenant.at()).toList())
              .marked(Mark.ACTIVE, 0));
    }
    return lacking.stream().filter(broken::contains).findFirst().orElse(null);
  }

  /** The application makes an empty schema that matches the pattern. */
  void appear(String name) {
    tenants.putIfAbsent(name, new Tenant(Mark.BEHIND, 0, List.of()));
  }

  void goBackTo(long version) {
    history.removeIf(each -> each > version);
    tenants.replaceAll((name, tenant) -> tenant.upTo(version));
  }

  void requireNoneAwaits(long version) {
    Referee.require(
        with(Mark.DUE).stream().noneMatch(name -> tenants.get(name).at() == version - 1),
        "a saga never ends before its batches");
  }

  void requireLevel() {
    Referee.require(
        with(Mark.ACTIVE).size() == tenants.size(),
        "a tenant never stays behind or ahead once it is mended");
    Referee.require(
        tenants.values().stream().map(Tenant::versions).allMatch(history::equals),
        "a tenant never misses a version or has one twice");
  }

  @Override
  public String toString() {
    return tenants.entrySet().stream()
        .map(
            each ->
                each.getKey()
                    + " "
                    + each.getValue().versions()
                    + (each.getValue().mark() == Mark.ACTIVE
                        ? ""
                        : " " + Texts.word(each.getValue().mark())))
        .collect(Collectors.joining(", "));
  }

  private static List<String> excluded(Job job, String node) {
    return job.work().getExclusions().stream()
        .filter(each -> each.getNode().equals(node))
        .flatMap(each -> each.getTenants().stream())
        .toList();
  }

  private List<String> with(Mark... marks) {
    return tenants.keySet().stream()
        .filter(name -> List.of(marks).contains(tenants.get(name).mark()))
        .toList();
  }

  private void mark(String name, Mark mark, long version) {
    tenants.put(name, tenants.get(name).marked(mark, version));
  }
}
