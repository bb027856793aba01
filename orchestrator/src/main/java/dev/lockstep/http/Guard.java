package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.javalin.http.Context;
import java.security.MessageDigest;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The API runs arbitrary SQL on every node, so it keeps out other machines and other web pages. */
final class Guard {
  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)(localhost|127(\\.\\d{1,3}){3}|\\[::1])(:\\d+)?");

  private final @Nullable String token;
  private final @Nullable String readToken;

  Guard(Access access) {
    token = access.token();
    readToken = access.readToken();
  }

  private static boolean bears(Context request, @Nullable String token) {
    return token != null
        && MessageDigest.isEqual(
            requireNonNullElse(request.header("Authorization"), "").getBytes(UTF_8),
            ("Bearer " + token).getBytes(UTF_8));
  }

  void check(Context request) {
    String host = requireNonNullElse(request.header("Host"), "");
    String origin = request.header("Origin");
    if (origin != null
        && !origin.equalsIgnoreCase("http://" + host)
        && !origin.equalsIgnoreCase("https://" + host)) {
      throw new Refused(403, "requests from other web pages are refused");
    }
    if (request.path().equals("/healthz")
        || request.path().equals("/readyz")
        || (token != null && Console.FILES.containsKey(request.path()))) {
      return;
    }
    if (token == null) {
      if (!LOOPBACK.matcher(host).matches()) {
        throw new Refused(
            403, "without LOCKSTEP_TOKEN the server answers only to localhost and 127.0.0.1");
      }
    } else if (bears(request, readToken)) {
      if (!request.req().getMethod().equals("GET") && !request.path().equals("/v1/plan")) {
        throw new Refused(403, "this token may only read");
      }
    } else if (!bears(request, token)) {
      request.header("WWW-Authenticate", "Bearer");
      throw new Refused(401, "the token is missing or wrong; set LOCKSTEP_TOKEN to the server's");
    }
  }
}
