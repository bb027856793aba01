package dev.lockstep.harness;

import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import dev.lockstep.embedded.Postgres;
import dev.lockstep.setup.Services;
import java.util.List;
import java.util.stream.Stream;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.kafka.KafkaContainer;
import org.testcontainers.postgresql.PostgreSQLContainer;

/** The shared cluster's broker and servers from Testcontainers, under {@code -Pcontainers}. */
final class Containers {
  static final boolean WANTED = Boolean.getBoolean("lockstep.containers");

  private Containers() {}

  static String kafka(Services services) {
    KafkaContainer kafka =
        new KafkaContainer("apache/kafka:4.2.2")
            .withEnv("KAFKA_TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS", "500");
    start(services, kafka, 9092);
    return kafka.getBootstrapServers();
  }

  /** Like a local one: on loopback, trusting, and without a locale. */
  static Postgres postgres(Services services, List<String> settings) {
    PostgreSQLContainer postgres =
        new PostgreSQLContainer("postgres:15.19-trixie")
            .withUsername("postgres")
            .withDatabaseName("postgres")
            .withEnv("POSTGRES_HOST_AUTH_METHOD", "trust")
            .withEnv("POSTGRES_INITDB_ARGS", "-E UTF8 --no-locale")
            .withCommand(
                Stream.concat(
                        Stream.of("postgres"),
                        settings.stream().flatMap(setting -> Stream.of("-c", setting)))
                    .toArray(String[]::new));
    int port = start(services, postgres, 5432);
    return () -> port;
  }

  private static int start(Services services, GenericContainer<?> container, int inside) {
    container.withCreateContainerCmdModifier(
        command ->
            command
                .getHostConfig()
                .withPortBindings(
                    new PortBinding(
                        com.github.dockerjava.api.model.Ports.Binding.bindIp("127.0.0.1"),
                        ExposedPort.tcp(inside))));
    services.add(container).start();
    return container.getMappedPort(inside);
  }
}
