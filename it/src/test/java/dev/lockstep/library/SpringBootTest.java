package dev.lockstep.library;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.migrate.RealTools;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The example application, built outside the checkout against what {@code mvn install} has
 * installed.
 */
@Tag("deployment")
class SpringBootTest {
  @ParameterizedTest
  @CsvSource({"3.5.16, 2", "4.2.0, 10"})
  void instancesThatStartAtOnceApplyEachFileOnceBeforeJpaStarts(String boot, int instances)
      throws Exception {
    Needs.that(
        System.getenv("LOCKSTEP_INSTALLED") != null, "mvn install, with LOCKSTEP_INSTALLED set");
    Path project = Folders.copy(Path.of("../examples/spring-boot"));
    Path pom = project.resolve("pom.xml");
    Files.writeString(pom, Files.readString(pom).replace("4.2.0", boot));
    assertSucceeds(Programs.run(List.of("mvn", "-B", "-q", "-f", pom.toString(), "package")));
    Path jar = project.resolve("target/shop-1.jar");

    Database own = Database.create(Cluster.server(0));
    assertThat(assertSucceeds(start(jar, own))).contains("Kettle, at version 2");

    Database eu = Database.create(Cluster.server(0));
    Database us = Database.create(Cluster.server(2));
    String[] nodes = {
      "--lockstep.nodes.eu=" + eu.url(),
      "--lockstep.nodes.us=" + us.url(),
      "--lockstep.keep-history-table=true"
    };
    Unchecked.together(Collections.nCopies(instances, () -> assertSucceeds(start(jar, eu, nodes))));
    assertThat(List.of(eu, us))
        .allSatisfy(
            node -> assertThat(node.query("SELECT name FROM product")).containsExactly("Kettle"));
    RealTools.flyway(us, project.resolve("src/main/resources/db/migration")).load().validate();

    Database taken = Database.create(Cluster.server(0));
    taken.byHand("CREATE TABLE product ()");
    Programs.Result failed = start(jar, taken);
    assertThat(failed.succeeded()).isFalse();
    assertThat(failed.output())
        .contains("APPLICATION FAILED TO START", "V1__product.sql at line 1 (SQLSTATE 42P07)")
        .doesNotContain("hunter2");
  }

  @Test
  void theLibraryIsSmallAndHasNoKafkaAndComesWithSourcesAndJavadoc() throws Exception {
    Needs.that(
        System.getenv("LOCKSTEP_INSTALLED") != null, "mvn install, with LOCKSTEP_INSTALLED set");
    Path project =
        Folders.of(
            "pom.xml | <project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId><version>1</version>"
                + "<dependencies><dependency><groupId>dev.lockstep</groupId><artifactId>lockstep</artifactId><version>0.1.0</version></dependency></dependencies></project>\n"
                + "Main.java | class Main { public static void main(String[] given) {"
                + " System.out.println(dev.lockstep.api.Lockstep.configure().node(\"a\", given[0]).locations(given[1]).load().migrate().applied()); } }");
    Path listing = project.resolve("classpath");
    assertSucceeds(
        Programs.run(
            List.of(
                "mvn",
                "-B",
                "-q",
                "-f",
                project.toString(),
                "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
                "-Dmdep.outputFile=" + listing)));
    List<Path> jars =
        Stream.of(Files.readString(listing).split(File.pathSeparator)).map(Path::of).toList();
    assertThat(jars.stream().mapToLong(jar -> jar.toFile().length()).sum()).isLessThan(15L << 20);
    assertThat(jars).noneMatch(jar -> jar.toString().matches(".*(kafka|logback|picocli).*"));
    assertThat(
            List.of(
                jars.get(0).resolveSibling("lockstep-0.1.0-sources.jar"),
                jars.get(0).resolveSibling("lockstep-0.1.0-javadoc.jar")))
        .allMatch(Files::exists);
    assertThat(
            assertSucceeds(
                Programs.run(
                    List.of(
                        java(),
                        "-cp",
                        Files.readString(listing),
                        project.resolve("Main.java").toString(),
                        Database.create(Cluster.server(0)).url(),
                        Path.of("../examples/spring-boot/src/main/resources/db/migration")
                            .toAbsolutePath()
                            .toString()))))
        .contains("[V1__product.sql, V2__kettle.sql]");
  }

  private static Programs.Result start(Path jar, Database database, String... more)
      throws Exception {
    return Programs.run(
        List.of(
            Cli.join(
                new String[] {
                  java(),
                  "-XX:TieredStopAtLevel=1",
                  "-XX:+UseSerialGC",
                  "-Xmx160m",
                  "-jar",
                  jar.toString(),
                  "--spring.datasource.url=" + database.jdbcUrl(),
                  "--spring.datasource.username=" + Cluster.ROLE,
                  "--spring.datasource.password=hunter2",
                  "--spring.datasource.hikari.maximum-pool-size=2"
                },
                more)));
  }

  private static String java() {
    return Path.of(System.getProperty("java.home"), "bin", "java").toString();
  }

  private static String assertSucceeds(Programs.Result result) {
    assertThat(result.succeeded()).as(result::output).isTrue();
    return result.output();
  }
}
