package dev.lockstep.http;

import dev.lockstep.input.Problem;
import java.util.Map;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Who may use the API. {@code readToken} allows what changes nothing. {@code users} gives the named
 * ones as they are now, by the hashes of their tokens.
 */
public record Access(
    @Nullable String token,
    @Nullable String readToken,
    @Nullable SSLContext tls,
    @Nullable Supplier<Map<String, User>> users) {
  public Access {
    if (readToken != null && ((token == null && users == null) || readToken.equals(token))) {
      throw new Problem("LOCKSTEP_READ_TOKEN needs a LOCKSTEP_TOKEN that differs from it");
    }
  }

  public Access(@Nullable String token, @Nullable String readToken, @Nullable SSLContext tls) {
    this(token, readToken, tls, null);
  }

  boolean needsToken() {
    return token != null || users != null;
  }

  @Override
  public String toString() {
    return "Access";
  }
}
