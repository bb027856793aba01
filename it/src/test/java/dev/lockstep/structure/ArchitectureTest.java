package dev.lockstep.structure;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.lockstep.operation.Operation;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.SagaState;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.lockstep");
  private static final String[] CORE =
      packages(
          "log",
          "round",
          "scope",
          "submission",
          "fleet",
          "saga",
          "membership",
          "cleanup",
          "history",
          "state",
          "reason",
          "node",
          "engine",
          "document",
          "report",
          "probe",
          "replay",
          "request");

  private static final String[] ORCHESTRATOR =
      packages("stream", "query", "recorder", "backup", "webhook", "http", "orchestrator");
  private static final String[] DECIDERS =
      packages(
          "sql",
          "plan",
          "fleet",
          "saga",
          "membership",
          "cleanup",
          "history",
          "state",
          "reason",
          "round",
          "scope",
          "node");

  @Test
  void modulesDependOnlyDownwards() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("schemas")
        .definedBy(packages("schemas"))
        .layer("events")
        .definedBy(packages("events"))
        .layer("core")
        .definedBy(CORE)
        .layer("sql")
        .definedBy(packages("input", "sql", "plan", "hazard"))
        .layer("orchestrator")
        .definedBy(ORCHESTRATOR)
        .layer("workers")
        .definedBy(
            packages(
                "worker",
                "tasks",
                "script",
                "operation",
                "online",
                "shadow",
                "backfill",
                "batch",
                "outlook",
                "moved",
                "tenant",
                "ledger",
                "catalog",
                "doctor",
                "visit",
                "session",
                "connection"))
        .layer("migrations")
        .definedBy(packages("output", "tools", "migrate", "follow", "flow"))
        .layer("api")
        .definedBy(packages("setup", "serverless", "api"))
        .layer("capture")
        .definedBy(packages("wire", "scratch", "framework", "capture"))
        .layer("cli")
        .definedBy(
            packages(
                "cli", "command..", "terminal", "config", "client", "alone", "process", "embedded"))
        .whereLayer("schemas")
        .mayNotAccessAnyLayer()
        .whereLayer("sql")
        .mayOnlyAccessLayers("schemas")
        .whereLayer("core")
        .mayOnlyAccessLayers("sql", "schemas")
        .whereLayer("migrations")
        .mayOnlyAccessLayers("core", "sql", "schemas")
        .whereLayer("api")
        .mayOnlyAccessLayers("migrations", "workers", "core", "sql", "schemas")
        .whereLayer("capture")
        .mayOnlyAccessLayers("migrations", "workers", "core", "sql", "schemas")
        .whereLayer("events")
        .mayOnlyAccessLayers("core", "sql", "schemas")
        .whereLayer("orchestrator")
        .mayOnlyAccessLayers("events", "core", "sql", "schemas")
        .whereLayer("workers")
        .mayOnlyAccessLayers("core", "sql", "schemas")
        .check(CLASSES);
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("dev.lockstep.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  /** Databases are the exception: a script can connect to one while it is being staged. */
  @Test
  void nothingElseKnowsASingleOperation() {
    classes()
        .that()
        .implement(Operation.class)
        .and()
        .doNotHaveSimpleName("CreateDatabase")
        .should()
        .onlyHaveDependentClassesThat()
        .resideInAPackage("dev.lockstep.operation")
        .check(CLASSES);
  }

  /** An export holds copies of the stored records, which it only reads and writes whole. */
  @Test
  void onlyThePackageThatAppliesFactsChangesTheStoredRecords() {
    noClasses()
        .that()
        .resideOutsideOfPackages(packages("state", "schemas"))
        .should()
        .callMethodWhere(
            DescribedPredicate.describe(
                "a stored record is changed",
                call ->
                    call.getName().matches("set.*|put")
                        && call.getTargetOwner()
                            .getName()
                            .matches("dev.lockstep.schemas.(FleetState|SagaState|NodeState|Part)")))
        .check(CLASSES);
    noClasses()
        .that()
        .resideOutsideOfPackages(packages("state", "schemas", "log", "replay", "recorder"))
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(FleetState.class, SagaState.class, NodeState.class, Part.class)
        .check(CLASSES);
  }

  @Test
  void theOrchestratorHasNoJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage(ORCHESTRATOR)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("java.sql..", "org.postgresql..")
        .check(CLASSES);
  }

  @Test
  void decidersHaveNoKafkaJdbcClockOrRandomness() {
    noClasses()
        .that()
        .resideInAnyPackage(DECIDERS)
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "org\\.apache\\.kafka.*|java\\.sql.*|java\\.(net|nio\\.file|util\\.concurrent)\\..*|java\\.time\\.(?!Duration).*|java\\.lang\\.(System|Thread)|.*(Random|UUID|Log|Threads)")
        .orShould()
        .callMethod(Math.class, "random")
        .check(CLASSES);
  }

  private static String[] packages(String... names) {
    return Stream.of(names).map(name -> "dev.lockstep." + name).toArray(String[]::new);
  }
}
