package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A server's configuration and its restarts, in real processes. */
@Tag("deployment")
class ServerTest {
  @TempDir Path folder;

  private final String listen = "127.0.0.1:" + Ports.free();

  @Test
  void keepsItsFleetsAcrossRestartsAndAdoptsThemAfterItsDataIsLost() throws IOException {
    Database a = Database.create(Cluster.server(0));
    Database b = new Database(Cluster.server(1), Cluster.name("node"));
    Database other = Database.create(Cluster.server(2));
    Database added = Database.create(Cluster.server(2));
    Path init =
        Files.writeString(
            folder.resolve("init.sql"), "CREATE TABLE t (a int);\nINSERT INTO t VALUES (1);\n");
    Path config =
        Files.writeString(
            folder.resolve("fleets.yaml"),
            ("\uFEFFfleets:\n  shop:\n    init: init.sql\n    ignore: [local_*]\n    nodes:\n      a: "
                    + a.url()
                    + "\n      b: {url: '"
                    + b.url()
                    + "'}\n\n  other:\n    nodes:\n      x: "
                    + other.url()
                    + "\n")
                .replace("\n", "\r\n"));
    Remote shop = new Remote("http://" + listen, "shop");
    Path data = folder.resolve("data");
    try (Launched server = server(Map.of(), data, "--config", config.toString())) {
      // Its database comes up only after the server.
      shop.awaitStatus("init", "/lastFailure/node", "b");
      assertThat(a.has("t")).isFalse();
      b.sibling("postgres").execute("CREATE DATABASE " + b.name() + " OWNER " + Cluster.ROLE);
      shop.await("init").assertCommitted();
      new Remote(shop.server, "other").apply("CREATE TABLE elsewhere ()").assertCommitted();
      shop.alter("add", "c=" + added.url().replace("@", ":s3cret-word@"), "--wait");
      assertThat(
              PosixFilePermissions.toString(
                  Files.getPosixFilePermissions(data.resolve("nodes.properties"))))
          .isEqualTo("rw-------");
      assertThat(filesWith(data, "s3cret-word")).containsExactly(data.resolve("nodes.properties"));

      String later =
          shop.submit("CREATE TABLE later ()", "--at", Instant.now().plusSeconds(3).toString());
      server.kill();
      Files.writeString(init, Files.readString(init).replace("\n", "\r\n"));
      server.start();
      server.awaitOutput("ready at");
      shop.await(later).assertCommitted();
      shop.apply("INSERT INTO t VALUES (2)").assertCommitted();
      assertThat(List.of(a, b, added))
          .allSatisfy(node -> assertThat(node.query("TABLE t")).containsExactly("1", "2"));
      assertThat(List.of(a.has("elsewhere"), other.has("elsewhere"), other.has("t")))
          .containsExactly(false, true, false);
      a.byHand("CREATE TABLE local_notes ()");
      assertThat(shop.run("drift").exit()).isZero();
      shop.alter("remove", "a");
      shop.run("node", "add", "a=" + a.url() + "_moved").assertStopped(2, "a restart would return");
      shop.alter("add", "a", "--wait");

      server.signal("TERM");
      server.awaitExit();
      Files.writeString(init, "CREATE TABLE changed ()");
      server.start();
      Cli refused = server.awaitExit();
      assertThat(refused.exit() + refused.err())
          .startsWith("2")
          .contains("init.sql has changed")
          .doesNotContain("\tat ");
      assertThat(a.has("changed")).isFalse();
    }

    Remote anew = new Remote(shop.server, "default");
    try (Launched server = server(Map.of("DATABASE_URL", b.url()), folder.resolve("new-data"))) {
      anew.alter("add", "c=" + added.url());
      anew.awaitNodes("diverged", "diverged");
      anew.apply("DROP TABLE t").assertAborted();
      anew.alter("add", "db", "--adopt", "--wait");
      anew.alter("add", "c", "--adopt", "--wait");
      anew.apply("INSERT INTO t VALUES (3)").assertCommitted();
      assertThat(List.of(b, added))
          .allSatisfy(node -> assertThat(node.query("TABLE t")).containsExactly("1", "2", "3"));
      assertThat(server.err()).doesNotContain("ERROR");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      fleets:~  f:~    nodez: {}                                     | line 3: fleets.f.nodez: unknown key
      fleets:~  f:~    nodes:~      a: mysql://u:hunter2@h/d           | line 4: fleets.f.nodes.a: node a: the URL must look like
      fleets:~  f:~    nodes:~      a:~      a:                        | line 5: fleets.f.nodes.a: this key is given twice
      fleets:~  f:~    nodes:~      - postgres://u:hunter2@h/d         | line 3: fleets.f.nodes: expected lines
      fleets:~  f:~    nodes:~      postgres://u:hunter2@h/d:          | line 4: fleets.f.nodes.?: a node's name
      fleets:~  f:~    nodes:~      a: 'postgres://u:hunter2@h/d~      | not valid YAML
      fleets:~  f:~    init: absent.sql                               | line 3: fleets.f.init: cannot read
      fleet:~  f:                                                    | line 1: fleet: unknown key
      "# nothing"                                                    | is empty
      """)
  void aMistakeInTheConfigNamesItsKeyAndLine(String yaml, String message) throws IOException {
    Path config = Files.writeString(folder.resolve("fleets.yaml"), yaml.replace('~', '\n'));
    assertThat(
            Cli.run(
                    "server",
                    "--config",
                    config.toString(),
                    "--data",
                    folder.resolve("data").toString())
                .assertStopped(2, message)
                .err())
        .doesNotContain("hunter2");
    assertThat(folder.resolve("data")).doesNotExist();
  }

  private Launched server(Map<String, String> environment, Path data, String... flags) {
    Launched server =
        new Launched(
            environment,
            Cli.join(
                new String[] {"server", "--listen", listen, "--data", data.toString()}, flags));
    server.awaitOutput("ready at");
    return server;
  }

  private static List<Path> filesWith(Path folder, String text) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files
          .filter(
              file ->
                  Files.isRegularFile(file) && !file.toString().matches(".*(index|checkpoint|tmp)"))
          .filter(
              file ->
                  Unchecked.get(
                          () ->
                              Files.readString(file, java.nio.charset.StandardCharsets.ISO_8859_1))
                      .contains(text))
          .toList();
    }
  }
}
