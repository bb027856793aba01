package dev.lockstep.process;

import dev.lockstep.embedded.BrokerLogin;
import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.log.PrivateFiles;
import dev.lockstep.setup.Services;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** The broker that a process runs on its data folder, and the properties that its clients need. */
public record OwnBroker(String address, Map<String, String> properties) {
  private static final String LOGIN = "kafka-client.properties";

  /**
   * Whoever can write to the log can run SQL in any user's name. So a {@code closed} broker demands
   * a secret, which is new at each start and which only the folder's owner can read.
   */
  public static OwnBroker start(Services services, Path data, boolean closed) throws Exception {
    Map<String, String> settings = new HashMap<>();
    Map<String, String> client = Map.of();
    if (closed) {
      BrokerLogin login = new BrokerLogin();
      settings.putAll(login.ofBroker());
      client = login.ofClient();
      PrivateFiles.write(
          data.resolve(LOGIN),
          client.entrySet().stream()
              .map(line -> line + "\n")
              .sorted()
              .collect(Collectors.joining()));
    } else {
      Files.deleteIfExists(data.resolve(LOGIN));
    }
    EmbeddedKafka broker =
        new EmbeddedKafka(Ports.loopback(Ports.free()), data.resolve("kafka"), settings);
    return new OwnBroker(services.add(broker).address(), client);
  }

  /** The properties may hold the secret. */
  @Override
  public String toString() {
    return address;
  }
}
