package dev.lockstep.events;

import dev.lockstep.input.Problem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;

/** TLS from PEM files, which Kafka's client library knows how to read. */
public final class Tls {
  private Tls() {}

  /** Trusts the authorities in the file {@code LOCKSTEP_CA_FILE}, or else Java's. */
  public static SSLContext forClients() {
    String authorities = System.getenv("LOCKSTEP_CA_FILE");
    return context(
        authorities == null
            ? Map.of()
            : Map.of("ssl.truststore.certificates", Path.of(authorities)));
  }

  public static SSLContext forServer(Path certificate, Path key) {
    return context(Map.of("ssl.keystore.certificate.chain", certificate, "ssl.keystore.key", key));
  }

  private static SSLContext context(Map<String, Path> files) {
    Map<String, Object> settings =
        new HashMap<>(
            Map.of(
                "ssl.protocol",
                "TLS",
                "ssl.cipher.suites",
                List.of(),
                "ssl.enabled.protocols",
                List.of(),
                "ssl.keystore.type",
                "PEM",
                "ssl.truststore.type",
                "PEM"));
    DefaultSslEngineFactory factory = new DefaultSslEngineFactory();
    try {
      for (Map.Entry<String, Path> file : files.entrySet()) {
        settings.put(file.getKey(), new Password(Files.readString(file.getValue())));
      }
      factory.configure(settings);
      return factory.sslContext();
    } catch (IOException | KafkaException e) {
      throw new Problem(
          "cannot read "
              + files.values().stream()
                  .distinct()
                  .map(Path::toString)
                  .sorted()
                  .collect(Collectors.joining(" and "))
              + " as PEM, with any key as unencrypted PKCS#8: "
              + (e instanceof NoSuchFileException ? "no such file" : Problem.rootMessage(e)),
          e);
    }
  }
}
