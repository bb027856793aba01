package dev.lockstep.harness;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Plain HTTP calls. */
public final class Http {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private Http() {}

  /** A POST if there is a body. Headers are names and values in turn. */
  public static HttpResponse<String> call(String url, String body, String... headers) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(url))
            .timeout(Wait.LIMIT)
            .headers(Cli.join(headers, "Accept", "*/*"));
    return Unchecked.get(
        () ->
            CLIENT.send(
                (body == null ? request : request.POST(HttpRequest.BodyPublishers.ofString(body)))
                    .build(),
                HttpResponse.BodyHandlers.ofString()));
  }

  public static JsonNode json(String url) {
    return new Cli(0, call(url, null).body(), "").json();
  }
}
