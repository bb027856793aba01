package dev.lockstep.connection;

import dev.lockstep.input.Problem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Makes the driver verify a server's certificate wherever libpq would. */
final class RootCertificates {
  private RootCertificates() {}

  /** Changes the driver's properties. */
  static void apply(Properties properties, Map<String, String> environment) {
    String roots = properties.getProperty("sslrootcert");
    String mode = properties.getProperty("sslmode", "").toLowerCase(Locale.ROOT);
    if ("system".equals(roots)) {
      // Anyone can get a certificate from a public authority, so the host's name must be checked
      // too.
      if (!mode.isEmpty() && !mode.equals("verify-full")) {
        throw new Problem("sslrootcert=system needs sslmode=verify-full");
      }
      properties.put("sslmode", "verify-full");
      String file = environment.getOrDefault("SSL_CERT_FILE", "");
      if (file.isEmpty()) {
        properties.remove("sslrootcert");
        properties.putIfAbsent("sslfactory", DefaultJavaSSLFactory.class.getName());
      } else {
        properties.put("sslrootcert", file);
      }
    } else if (mode.equals("require")
        && (roots != null
            || Files.exists(Path.of(System.getProperty("user.home"), ".postgresql", "root.crt")))) {
      properties.put("sslmode", "verify-ca");
    }
  }
}
