package dev.lockstep.plan;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Splice;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.TenantObstacle;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.PsqlCommand;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The plan of one saga while it is being built. */
final class Step {
  private final List<Statement> statements = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  /** The position of the statement that creates each, by name. */
  private final Map<String, Integer> databases = new HashMap<>();

  private final Map<String, Integer> tablespaces = new HashMap<>();
  private final Map<Kind, Integer> retiredAt = new EnumMap<>(Kind.class);
  private final Set<String> roles = new HashSet<>();
  private final Set<String> droppedDatabases = new HashSet<>();
  private final Set<String> writtenTables = new HashSet<>();
  private boolean firesTriggersEarly;
  private @Nullable Scope scope;
  private int mixedAt;
  private int ordinaryAt;
  private int serverChangeAt;
  private int unpreparableAt;
  private boolean inside;
  private boolean backfill;
  private @Nullable TenantObstacle tenantObstacle;

  Step(List<Statement> carriedSettings) {
    statements.addAll(carriedSettings);
  }

  /** Whether it holds anything but settings. */
  boolean hasWork() {
    return scope != null || ordinaryAt > 0;
  }

  boolean isBackfill() {
    return backfill;
  }

  boolean hasOtherScopeThan(Scope other) {
    return scope != null && scope != other;
  }

  /** Whether a \connect has led into a database that this step creates. */
  boolean isInside() {
    return inside;
  }

  /** The line of its first ordinary statement, or 0. */
  int ordinaryAt() {
    return ordinaryAt;
  }

  /**
   * The line at which it renames a database, role or tablespace, or changes a role's defaults; or
   * 0.
   */
  int serverChangeAt() {
    return serverChangeAt;
  }

  /** The line of its first retired statement of a kind, or 0. */
  int retiredAt(Kind kind) {
    return retiredAt.getOrDefault(kind, 0);
  }

  /**
   * PostgreSQL refuses to change a table while deferred triggers on its rows are waiting for the
   * commit.
   */
  boolean mayHavePendingTriggers(Sql sql) {
    return !writtenTables.isEmpty()
        && Traits.refusesPendingTriggers(sql.command())
        && !Collections.disjoint(writtenTables, sql.names());
  }

  boolean firesTriggersEarly() {
    return firesTriggersEarly;
  }

  boolean createsRole(String role) {
    return roles.contains(role);
  }

  boolean retires() {
    return !retiredAt.isEmpty();
  }

  boolean createsDatabases() {
    return !databases.isEmpty();
  }

  @Nullable Integer creatorOf(String database) {
    return databases.get(database);
  }

  void warn(String warning) {
    if (warnings.size() < 10) {
      warnings.add(warning);
    }
  }

  /** Adds a statement; {@code its} is null for one that belongs to neither database nor server. */
  void add(Sql sql, Statement statement, @Nullable Scope its) {
    int position = statements.size();
    if (statement.getTreatment() == Treatment.STAGED) {
      referToStaged(sql, statement, position);
    }
    statements.add(statement);
    if (tenantObstacle == null) {
      tenantObstacle =
          TenantObstacles.of(sql, its).map(why -> new TenantObstacle(sql.line(), why)).orElse(null);
    }
    Command command = sql.command();
    command.effects().writes().forEach(table -> writtenTables.add(table.last()));
    backfill |= statement.getTreatment() == Treatment.BACKFILL;
    firesTriggersEarly |= statement.getKind() == Kind.AFTER_WRITES;
    if (its != null && hasOtherScopeThan(its)) {
      mixedAt = mixedAt == 0 ? sql.line() : mixedAt;
      scope = Scope.MIXED;
    } else if (its != null) {
      scope = its;
    }
    if (ordinaryAt == 0
        && (statement.getTreatment() == Treatment.ORDINARY
            || statement.getTreatment() == Treatment.ONLINE)
        && statement.getKind() != Kind.SETTING) {
      ordinaryAt = sql.line();
    }
    if (statement.getTreatment() == Treatment.RETIRED) {
      retiredAt.putIfAbsent(statement.getKind(), sql.line());
    }
    if (command instanceof Definition.Rename rename && rename.thing().kind().isOfInstance()) {
      serverChangeAt = sql.line();
      if (rename.thing().kind() == ObjectKind.DATABASE) {
        databases.remove(rename.thing().name().last());
      }
    }
    if (statement.getTreatment() == Treatment.ORDINARY) {
      unpreparableAt =
          unpreparableAt == 0 && Traits.cannotBePrepared(command) ? sql.line() : unpreparableAt;
      if (command instanceof InstanceCommand.SetDefault set
          && set.database() == null
          && !createsRole(requireNonNull(set.role()))) {
        serverChangeAt = sql.line();
      } else if (command instanceof Definition.Create create
          && create.thing().kind() == ObjectKind.ROLE) {
        roles.add(create.thing().name().last());
      }
    }
    Target target = statement.getTarget();
    if (target == null) {
      return;
    }
    // A later statement of the script may name a database or a tablespace.
    Kind kind = statement.getKind();
    if (kind == Kind.CREATE_DATABASE) {
      databases.put(target.getName(), position);
    } else if (kind == Kind.CREATE_TABLESPACE) {
      tablespaces.put(target.getName(), position);
    } else if (kind == Kind.DROP_DATABASE) {
      databases.remove(target.getName());
      droppedDatabases.add(target.getName());
    } else if (kind == Kind.DROP_TABLESPACE) {
      tablespaces.remove(target.getName());
    }
  }

  void connect(PsqlCommand command, String database, int creator) {
    Target target = Treatments.named(database);
    target.setCreator(creator);
    statements.add(
        Statement.newBuilder()
            .setStart(command.start())
            .setEnd(command.start() + command.text().length())
            .setLine(command.line())
            .setTreatment(Treatment.STAGED)
            .setKind(Kind.CONNECT)
            .setTarget(target)
            .build());
    inside = true;
  }

  /** While staging, what this step has created so far has only its temporary name. */
  private void referToStaged(Sql sql, Statement statement, int position) {
    Target target = requireNonNullElse(statement.getTarget(), Treatments.named(""));
    List<Splice> splices = target.getSplices();
    splices.stream()
        .filter(s -> s.getCreator() == Treatments.SELF)
        .forEach(s -> s.setCreator(position));
    for (Sql.Use use : sql.tablespaces()) {
      Integer creator = tablespaces.get(use.name());
      if (creator != null) {
        splices.add(Treatments.splice(sql, use.place(), creator));
      }
    }
    InstanceCommand.Option template =
        sql.command() instanceof InstanceCommand.CreateStorage storage
            ? storage.option("template").orElse(null)
            : null;
    if (template != null) {
      Integer creator = databases.get(template.value());
      if (creator != null) {
        splices.add(Treatments.splice(sql, template.place(), creator));
      } else if (droppedDatabases.contains(template.value())) {
        throw sql.refused("this script has dropped the template database");
      }
    }
    splices.sort(Comparator.comparingInt(Splice::getStart));
    if (!splices.isEmpty()) {
      statement.setTarget(target);
    }
  }

  Plan plan(String script, boolean inSteps) {
    StringBuilder text = new StringBuilder();
    for (Statement statement : statements) {
      CopyData data = statement.getData();
      text.append(script, statement.getStart(), data == null ? statement.getEnd() : data.getEnd())
          .append(';');
    }
    return Plan.newBuilder()
        .setStatements(statements)
        .setScope(requireNonNullElse(scope, Scope.DATABASE))
        .setMixedAt(mixedAt)
        .setDigest(ScriptText.digest(text.toString()))
        .setWarnings(warnings)
        .setUnpreparableAt(unpreparableAt)
        .setTenantObstacle(tenantObstacle)
        .setInSteps(inSteps)
        .build();
  }
}
