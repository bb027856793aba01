package dev.lockstep.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.document.Json;
import dev.lockstep.events.Tls;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Problem;
import dev.lockstep.query.Notices;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Where events go. They are signed as the Standard Webhooks specification says. Its URL may hold a
 * secret, so only the host is ever shown.
 */
public final class Receiver {
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final String ENCODED = "whsec_";
  private static final String SIGNING = "HmacSHA256";

  private final URI url;
  private final SecretKeySpec key;
  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(PATIENCE)
          .sslContext(Tls.forClients())
          .build();

  /** A secret that begins with {@code whsec_} is Base64 after that. */
  public Receiver(String url, String secret) {
    this.url = parse(url);
    try {
      key =
          new SecretKeySpec(
              secret.startsWith(ENCODED)
                  ? Base64.getDecoder().decode(secret.substring(ENCODED.length()))
                  : secret.getBytes(UTF_8),
              SIGNING);
    } catch (IllegalArgumentException e) {
      throw new Problem("the webhook's secret is empty, or is not Base64 after " + ENCODED);
    }
  }

  public static String newSecret() {
    byte[] random = new byte[32];
    new SecureRandom().nextBytes(random);
    return ENCODED + Base64.getEncoder().encodeToString(random);
  }

  public static URI parse(String url) {
    try {
      URI parsed = HttpRequest.newBuilder(URI.create(url.strip())).build().uri();
      if (parsed.getUserInfo() != null) {
        throw new Problem(
            "the webhook's URL cannot hold a user or password; the receiver can check the signature instead");
      }
      return parsed;
    } catch (IllegalArgumentException e) {
      throw new Problem("the webhook's URL must look like https://host/path");
    }
  }

  /** Returns what went wrong, unless the answer was a success. */
  Optional<String> post(Notices.Event event) throws InterruptedException {
    String id = event.id();
    String time = Long.toString(Instant.now().getEpochSecond());
    String body = Json.tree(event).toString();
    CompletableFuture<HttpResponse<Void>> answer =
        http.sendAsync(
            HttpRequest.newBuilder(url)
                .header("Content-Type", "application/json")
                .header("webhook-id", id)
                .header("webhook-timestamp", time)
                .header("webhook-signature", "v1," + sign(id + "." + time + "." + body))
                .POST(HttpRequest.BodyPublishers.ofString(body))
                .build(),
            HttpResponse.BodyHandlers.discarding());
    try {
      // A request's own timeout would not cover a body that never ends.
      int status = answer.get(PATIENCE.toMillis(), TimeUnit.MILLISECONDS).statusCode();
      return status / 100 == 2 ? Optional.empty() : Optional.of("status " + status);
    } catch (TimeoutException e) {
      return Optional.of("no answer within " + Durations.format(PATIENCE));
    } catch (ExecutionException e) {
      return Optional.of(Problem.rootMessage(e));
    } finally {
      answer.cancel(true);
    }
  }

  private String sign(String text) {
    try {
      Mac mac = Mac.getInstance(SIGNING);
      mac.init(key);
      return Base64.getEncoder().encodeToString(mac.doFinal(text.getBytes(UTF_8)));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public String toString() {
    return url.getHost();
  }
}
