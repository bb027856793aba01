package dev.lockstep.wire;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Texts;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All that a command has sent in one run. Whoever adds to it holds its lock. */
public final class Recording {
  private static final long MOST_BYTES = 256 << 20;

  final List<Sent> statements = new ArrayList<>();
  int sessions;
  int transactions;
  int counts;

  /** The counts of rows that the command is told in place of the true ones, by their numbers. */
  final Map<Integer, Long> otherCounts;

  private long bytes;
  private @Nullable String flaw;

  Recording(Map<Integer, Long> otherCounts) {
    this.otherCounts = otherCounts;
  }

  void weigh(WireMessage message) throws IOException {
    bytes += message.size();
    if (bytes > MOST_BYTES) {
      spoil("it has sent more than the limit of " + Texts.bytes(MOST_BYTES));
      throw new IOException("the recording is full");
    }
  }

  void spoil(String reason) {
    flaw = requireNonNullElse(flaw, reason);
  }

  /** In the order in which they have ended. */
  public synchronized List<Sent> statements() {
    return List.copyOf(statements);
  }

  /** Why the statements are not all that the command has done, if so. */
  public synchronized Optional<String> flaw() {
    return Optional.ofNullable(flaw);
  }
}
