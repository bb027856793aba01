package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import java.nio.file.Path;
import java.util.List;

/** Certificates for 127.0.0.1. */
public final class Certificates {
  private Certificates() {}

  public static void selfSigned(Path certificate, Path key) {
    List<String> command =
        List.of(
            Needs.onPath("openssl").toString(),
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-out",
            certificate.toString(),
            "-keyout",
            key.toString());
    assertThat(Unchecked.get(() -> Programs.run(command)).succeeded()).isTrue();
  }
}
