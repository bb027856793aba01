package dev.lockstep.deployment;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;

/** Apicurio Registry, which speaks Confluent's API, from the folder {@code LOCKSTEP_APICURIO}. */
final class RealRegistry implements AutoCloseable {
  final int port = Ports.free();
  final String url = "http://127.0.0.1:" + port + "/apis/ccompat/v6";

  private final Process process;

  RealRegistry() {
    String folder = System.getenv("LOCKSTEP_APICURIO");
    Needs.that(folder != null, "Apicurio Registry under LOCKSTEP_APICURIO");
    process =
        Unchecked.get(
            () ->
                new ProcessBuilder(
                        "java",
                        "-XX:TieredStopAtLevel=1",
                        "-Dquarkus.http.host=127.0.0.1",
                        "-Dquarkus.http.port=" + port,
                        "-jar",
                        folder + "/apicurio-registry-app-2.3.1.Final-runner.jar")
                    .redirectErrorStream(true)
                    .redirectOutput(Cluster.folder().toFile())
                    .start());
    Wait.until()
        .ignoreExceptions()
        .until(() -> Http.call(url + "/subjects", null).statusCode() == 200);
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }
}
