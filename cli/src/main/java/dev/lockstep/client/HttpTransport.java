package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.input.Problem;
import dev.lockstep.events.Tls;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Stop;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Duration;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** A server's API. */
public final class HttpTransport implements Transport {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final String server;

  /** The path of the fleet's routes. */
  private final String fleet;

  private final @Nullable String token;
  private volatile boolean reached;

  public HttpTransport(String server, String fleet, @Nullable String token) {
    if (!server.matches(
        "https?://([\\w.-]+|\\[[0-9a-fA-F:]+\\])(:([1-5]?\\d{1,4}|6[0-4]\\d{3}|65[0-4]\\d\\d))?(/[\\w./-]*)?")) {
      throw new Problem("the server's URL must look like http://127.0.0.1:7420");
    }
    this.server = server.replaceAll("/+$", "");
    this.fleet = "/v1/fleets/" + fleet;
    this.token = token;
  }

  @Override
  public JsonNode call(String method, String path, @Nullable JsonNode body) {
    try {
      return answer(open(method, fleet + path, body));
    } catch (IOException e) {
      throw noAnswer(e);
    }
  }

  @Override
  public boolean mayComeBack() {
    return reached;
  }

  /**
   * The path is from the server's root. It throws an {@link IOException} only if it cannot write.
   */
  public void download(String path, OutputStream out) throws IOException {
    byte[] buffer = new byte[64 << 10];
    InputStream in;
    try {
      HttpURLConnection http = open("GET", path, null);
      if (http.getResponseCode() != 200) {
        answer(http);
        throw notLockstep();
      }
      in = http.getInputStream();
    } catch (IOException e) {
      throw noAnswer(e);
    }
    try (in) {
      for (int count = read(in, buffer); count >= 0; count = read(in, buffer)) {
        out.write(buffer, 0, count);
      }
    }
  }

  private int read(InputStream in, byte[] buffer) {
    try {
      return in.read(buffer);
    } catch (IOException e) {
      throw noAnswer(e);
    }
  }

  private Stop noAnswer(IOException error) {
    return error instanceof JsonProcessingException
        ? notLockstep()
        : new Stop(
            Exit.NO_ANSWER,
            "no answer from the server at "
                + server
                + " ("
                + Problem.rootMessage(error)
                + ")"
                + (error instanceof SSLHandshakeException
                    ? "; LOCKSTEP_CA_FILE names a private authority"
                    : ""),
            null);
  }

  private HttpURLConnection open(String method, String path, @Nullable JsonNode body)
      throws IOException {
    HttpURLConnection http = (HttpURLConnection) URI.create(server + path).toURL().openConnection();
    http.setRequestMethod(method);
    http.setConnectTimeout(5000);
    // Checking a whole journal takes as long as that is.
    http.setReadTimeout(path.equals(fleet + "/replay") ? 0 : (int) PATIENCE.toMillis());
    http.setInstanceFollowRedirects(false);
    http.setRequestProperty(
        "Lockstep-Sender",
        requireNonNullElse(System.getenv("LOCKSTEP_SENDER"), System.getProperty("user.name"))
            .replaceAll("[^ -~]", "?"));
    if (http instanceof javax.net.ssl.HttpsURLConnection https) {
      https.setSSLSocketFactory(Tls.forClients().getSocketFactory());
    }
    if (token != null && !token.isBlank()) {
      http.setRequestProperty("Authorization", "Bearer " + token.strip());
    }
    if (body != null) {
      http.setRequestProperty("Content-Type", "application/json");
      http.setDoOutput(true);
      try (OutputStream out = http.getOutputStream()) {
        out.write(body.toString().getBytes(UTF_8));
      }
    }
    return http;
  }

  private JsonNode answer(HttpURLConnection http) throws IOException {
    int status = http.getResponseCode();
    try (InputStream in =
        status < 400
            ? http.getInputStream()
            : requireNonNullElse(http.getErrorStream(), InputStream.nullInputStream())) {
      JsonNode document = JSON.readTree(in);
      JsonNode error = document.path("error");
      if (!document.isObject() || (status >= 300 && !error.has("message"))) {
        throw notLockstep();
      }
      reached = true;
      if (status < 300) {
        return document;
      }
      boolean passing = status >= 500 || (status == 429 && http.getRequestMethod().equals("GET"));
      throw new Stop(
          passing ? Exit.NO_ANSWER : Exit.REFUSED,
          error.path("message").asText(),
          error.hasNonNull("line") ? error.path("line").asInt() : null);
    }
  }

  private Stop notLockstep() {
    return new Stop(
        Exit.NO_ANSWER, "what answers at " + server + " is not a Lockstep server", null);
  }
}
