package dev.lockstep.http;

import dev.lockstep.events.Problem;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** Who may use the API. {@code readToken} allows what changes nothing. */
public record Access(@Nullable String token, @Nullable String readToken, @Nullable SSLContext tls) {
  public Access {
    if (readToken != null && (token == null || token.equals(readToken))) {
      throw new Problem("LOCKSTEP_READ_TOKEN needs a LOCKSTEP_TOKEN that differs from it");
    }
  }

  @Override
  public String toString() {
    return "Access";
  }
}
