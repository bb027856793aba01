package dev.lockstep.client;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.lockstep.document.ErrorReport;
import dev.lockstep.document.Json;
import dev.lockstep.events.Tls;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.schemas.Objection;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Duration;
import java.util.stream.Stream;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/**
 * Carries requests to a server. A refusal is thrown as {@link Refused}, and any other failure as a
 * {@link Stop}.
 */
public final class HttpConnection {

  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final String server;

  private final @Nullable String token;
  private volatile boolean reached;

  public HttpConnection(String server, @Nullable String token) {
    if (!server.matches(
        "https?://([\\w.-]+|\\[[0-9a-fA-F:]+\\])(:([1-5]?\\d{1,4}|6[0-4]\\d{3}|65[0-4]\\d\\d))?(/[\\w./-]*)?")) {
      throw new Problem("the server's URL must look like http://127.0.0.1:7420");
    }
    this.server = server.replaceAll("/+$", "");

    this.token = token;
  }

  <T> T call(String method, String path, @Nullable Object body, Class<T> answer) {
    return call(method, path, body, answer, PATIENCE);
  }

  /** A patience of zero has no end. */
  <T> T call(
      String method, String path, @Nullable Object body, Class<T> answer, Duration patience) {
    try {
      HttpURLConnection http = open(method, path, body, patience);
      if (http.getResponseCode() >= 300) {
        throw failure(http);
      }
      try (InputStream in = http.getInputStream()) {
        T document = Json.read(in, answer);
        reached = true;
        return document;
      }
    } catch (IOException e) {
      throw noAnswer(e);
    }
  }

  /** Whether the server has ever answered. */
  boolean wasReached() {
    return reached;
  }

  /**
   * The path is from the server's root. It throws an {@link IOException} only if it cannot write.
   */
  public void download(String path, OutputStream out) throws IOException {
    byte[] buffer = new byte[64 << 10];
    InputStream in;
    try {
      HttpURLConnection http = open("GET", path, null, PATIENCE);
      if (http.getResponseCode() != 200) {
        throw failure(http);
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

  private HttpURLConnection open(
      String method, String path, @Nullable Object body, Duration patience) throws IOException {
    HttpURLConnection http = (HttpURLConnection) URI.create(server + path).toURL().openConnection();
    http.setRequestMethod(method);
    http.setConnectTimeout(5000);
    http.setReadTimeout((int) patience.toMillis());
    http.setInstanceFollowRedirects(false);
    http.setRequestProperty("Lockstep-Sender", Client.sender());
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
        out.write(Json.bytes(body));
      }
    }
    return http;
  }

  private Problem failure(HttpURLConnection http) throws IOException {
    int status = http.getResponseCode();
    try (InputStream in =
        requireNonNullElse(http.getErrorStream(), InputStream.nullInputStream())) {
      ErrorReport.Detail error = Json.read(in, ErrorReport.class).error();
      reached = true;
      boolean passing = status >= 500 || (status == 429 && http.getRequestMethod().equals("GET"));
      return passing
          ? new Stop(Exit.NO_ANSWER, error.message(), error.line())
          : new Refused(
              Stream.of(Objection.values())
                  .filter(objection -> ErrorReport.status(objection) == status)
                  .findFirst()
                  .orElse(Objection.INVALID),
              error.line(),
              error.message());
    }
  }

  private Stop notLockstep() {
    return new Stop(
        Exit.NO_ANSWER, "what answers at " + server + " is not a Lockstep server", null);
  }
}
