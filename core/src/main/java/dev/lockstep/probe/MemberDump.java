package dev.lockstep.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Envelopes;
import dev.lockstep.schemas.Dump;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Question;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.zip.GZIPInputStream;

/**
 * Asks a member's worker for a dump. It travels encrypted, because it has rows and may have
 * passwords.
 */
public final class MemberDump {
  private static final Duration PATIENCE = Duration.ofSeconds(100);

  /** {@code role} is the one that the member's worker logs in as. */
  public record Script(long version, String role, String sql) {
    @Override
    public String toString() {
      return "the dump of version " + version;
    }
  }

  private MemberDump() {}

  public static Script of(Inquirer fleet, String member, List<String> withRows) {
    Envelopes envelopes = new Envelopes();
    Object answer =
        fleet
            .ask(
                List.of(member),
                new Inquirer.Inquiry(
                    Question.DUMP, withRows, List.of(), null, envelopes.publicKey(), List.of()),
                PATIENCE)
            .get(member);
    if (!(answer instanceof Dump dump)) {
      throw new Problem(
          "node "
              + member
              + " cannot be copied: "
              + (answer instanceof Excuse excuse
                  ? excuse.getMessage()
                  : "its worker has not answered"));
    }
    try (InputStream in =
        new GZIPInputStream(new ByteArrayInputStream(envelopes.open(dump.getSealed())))) {
      return new Script(
          dump.getVersion(), dump.getRole(), new String(in.readNBytes(Limits.DUMP_BYTES), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
