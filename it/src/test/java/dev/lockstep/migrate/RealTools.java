package dev.lockstep.migrate;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Path;
import java.util.Map;
import liquibase.Contexts;
import liquibase.LabelExpression;
import liquibase.Liquibase;
import liquibase.Scope;
import liquibase.UpdateSummaryEnum;
import liquibase.database.jvm.JdbcConnection;
import liquibase.resource.DirectoryResourceAccessor;
import liquibase.ui.LoggerUIService;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.configuration.FluentConfiguration;

/** The real Flyway and Liquibase, as oracles and as the tools that a fleet comes from. */
public final class RealTools {
  static {
    // Liquibase would report each run to its maker.
    System.setProperty("liquibase.analytics.enabled", "false");

    java.util.logging.Logger.getLogger("").setLevel(java.util.logging.Level.SEVERE);
  }

  private RealTools() {}

  public static FluentConfiguration flyway(Database node, Path folder) {
    return Flyway.configure()
        .dataSource(node.jdbcUrl(), Cluster.ROLE, "")
        .locations("filesystem:" + folder);
  }

  static synchronized void liquibase(
      Database node, Path folder, String changelog, String contexts, String labels) {
    Unchecked.run(
        () ->
            Scope.child(
                Map.of(Scope.Attr.ui.name(), new LoggerUIService()),
                () -> {
                  try (Liquibase liquibase =
                      new Liquibase(
                          changelog,
                          new DirectoryResourceAccessor(folder),
                          new JdbcConnection(
                              java.sql.DriverManager.getConnection(
                                  node.jdbcUrl(), Cluster.ROLE, "")))) {
                    liquibase.setShowSummary(UpdateSummaryEnum.OFF);
                    liquibase.update(new Contexts(contexts), new LabelExpression(labels));
                  }
                }));
  }
}
