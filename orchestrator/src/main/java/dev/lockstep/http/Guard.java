package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.javalin.http.Context;
import java.security.MessageDigest;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The API runs arbitrary SQL on every node, so it keeps out other machines and other web pages. */
final class Guard {
  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)(localhost|127(\\.\\d{1,3}){3}|\\[::1])(:\\d+)?");

  private static final String BEARER = "Bearer ";
  private static final String USER = "user";

  private final Access access;

  Guard(Access access) {
    this.access = access;
  }

  /** Of a request that has been checked. */
  static User userOf(Context request) {
    return requireNonNull(request.attribute(USER));
  }

  private static boolean bears(Context request, @Nullable String token) {
    return token != null
        && MessageDigest.isEqual(
            requireNonNullElse(request.header("Authorization"), "").getBytes(UTF_8),
            (BEARER + token).getBytes(UTF_8));
  }

  void check(Context request) {
    String host = requireNonNullElse(request.header("Host"), "");
    String origin = request.header("Origin");
    if (origin != null
        && !origin.equalsIgnoreCase("http://" + host)
        && !origin.equalsIgnoreCase("https://" + host)
        && !isOwnPageBehindAProxy(request)) {
      throw new Denied(
          403, "requests from other web pages are refused; a proxy must pass on the Host header");
    }
    if (request.path().equals("/healthz")
        || request.path().equals("/readyz")
        || (access.needsToken() && Console.FILES.containsKey(request.path()))) {
      return;
    }
    if (!access.needsToken() && !LOOPBACK.matcher(host).matches()) {
      throw new Denied(
          403, "without LOCKSTEP_TOKEN the server answers only to localhost and 127.0.0.1");
    }
    request.attribute(USER, identify(request));
  }

  /**
   * A proxy may put its own Host in the request. The browser's word then shows whose page has sent
   * it, and no page can set that header. Without a token it would let the proxy open the API to
   * all.
   */
  private boolean isOwnPageBehindAProxy(Context request) {
    return access.needsToken() && "same-origin".equals(request.header("Sec-Fetch-Site"));
  }

  private User identify(Context request) {
    if (!access.needsToken() || bears(request, access.token())) {
      return User.UNNAMED;
    }
    if (bears(request, access.readToken())) {
      return User.READER;
    }
    String bearer = requireNonNullElse(request.header("Authorization"), "");
    User user =
        access.users() == null || !bearer.startsWith(BEARER)
            ? null
            : access.users().get().get(User.hash(bearer.substring(BEARER.length())));
    if (user == null) {
      request.header("WWW-Authenticate", "Bearer");
      throw new Denied(
          401,
          "the token is missing or wrong; set LOCKSTEP_TOKEN to "
              + (access.users() == null ? "the server's" : "yours"));
    }
    return user;
  }
}
