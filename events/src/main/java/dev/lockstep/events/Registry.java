package dev.lockstep.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Threads;
import java.io.IOException;
import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A client of Confluent's schema registry API; theirs is not on Maven Central. While the registry
 * gives no usable answer it waits, so an outage delays work and loses none. Safe for use by many
 * threads.
 */
public final class Registry {
  private static final Logger LOG = LoggerFactory.getLogger(Registry.class);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private static final int MOST_REFERENCES = 200;
  private static final String COMPATIBILITY = "BACKWARD_TRANSITIVE";

  private final String base;
  private final @Nullable String login;
  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(PATIENCE)
          .sslContext(Tls.forClients())
          .build();

  /** By their paths in the registry. */
  private final Map<String, Schema> schemas = new ConcurrentHashMap<>();

  private final Executor lookUps =
      Threads.pool("registry", 1, 10_000, new ThreadPoolExecutor.CallerRunsPolicy());

  /** A user and password in the URL are sent as basic authentication, and never shown. */
  public Registry(String url) {
    Matcher form =
        Pattern.compile(
                "(https?://)(?:([^/@]*)@)?((?:[\\w.-]+|\\[[\\da-fA-F:]+])(?::\\d{1,5})?(?:/[\\w./~-]*?)?)/*")
            .matcher(url.strip());
    if (!form.matches()
        || requireNonNullElse(form.group(2), "").matches(".*%(?![\\da-fA-F]{2}).*")) {
      throw new Problem(
          "the schema registry's URL must look like https://user:password@host:8081; in a password, write @ as %40, / as %2F and % as %25");
    }
    base = form.group(1) + form.group(3);
    login =
        form.group(2) == null
            ? null
            : "Basic "
                + Base64.getEncoder()
                    .encodeToString(
                        URLDecoder.decode(form.group(2).replace("+", "%2B"), UTF_8)
                            .getBytes(UTF_8));
  }

  /**
   * Returns the schema's id, and holds the subject to backward-transitive compatibility if it may.
   * A user who may only read finds a schema that another has registered.
   */
  int register(String subject, Schema schema) throws InterruptedException {
    JsonNode body = JSON.createObjectNode().put("schema", schema.toString());
    HttpResponse<String> answer =
        call("POST", "/subjects/" + subject + "/versions", body, Registry::isSettled);
    if (isDenied(answer)) {
      HttpResponse<String> found = call("POST", "/subjects/" + subject, body, Registry::isSettled);
      answer = found.statusCode() == 200 ? found : answer;
    }
    int id = accepted(subject, answer).path("id").asInt(-1);
    HttpResponse<String> configured =
        call(
            "PUT",
            "/config/" + subject,
            JSON.createObjectNode().put("compatibility", COMPATIBILITY),
            Registry::isSettled);
    if (!isDenied(configured)) {
      accepted(subject, configured);
    } else if (!call(
            "GET", "/config/" + subject + "?defaultToGlobal=true", null, Registry::isSettled)
        .body()
        .matches("(?s).*(BACKWARD|FULL)_TRANSITIVE.*")) {
      LOG.warn(
          "this user may not configure subject {}; ask the registry's owner to set it to {}",
          subject,
          COMPATIBILITY);
    }
    if (id < 0) {
      throw new Problem("what answers at " + base + " is not a schema registry");
    }
    return id;
  }

  private static boolean isSettled(HttpResponse<String> answer) {
    return answer.statusCode() < 429;
  }

  private static boolean isDenied(HttpResponse<String> answer) {
    return answer.statusCode() == 401 || answer.statusCode() == 403;
  }

  /**
   * {@code path} names it by its id or GUID. Empty if the registry says that it has none, or it is
   * not Avro. A refused login is waited out too.
   */
  CompletableFuture<Optional<Schema>> schema(String path) {
    return schemas.containsKey(path)
        ? CompletableFuture.completedFuture(Optional.of(schemas.get(path)))
        : CompletableFuture.supplyAsync(
            () -> {
              try {
                return lookUp(path);
              } catch (InterruptedException e) {
                throw new java.util.concurrent.CompletionException(e);
              }
            },
            lookUps);
  }

  private Optional<Schema> lookUp(String path) throws InterruptedException {
    if (!schemas.containsKey(path)) {
      try {
        schemas.put(path, parse(path, new Schema.Parser(), new HashSet<>()));
      } catch (IOException | RuntimeException none) {
        return Optional.empty();
      }
    }
    return Optional.ofNullable(schemas.get(path));
  }

  /** The parser first learns the types of the schemas that this one refers to. */
  private Schema parse(String path, Schema.Parser parser, Set<String> seen)
      throws IOException, InterruptedException {
    JsonNode found = JSON.readTree(call("GET", path, null, Registry::isAboutSchema).body());
    for (JsonNode reference : found.path("references")) {
      String other =
          "/subjects/"
              + URLEncoder.encode(reference.path("subject").asText(), UTF_8).replace("+", "%20")
              + "/versions/"
              + reference.path("version").asInt();
      if (seen.size() < MOST_REFERENCES && seen.add(other)) {
        parse(other, parser, seen);
      }
    }
    return parser.parse(found.path("schema").asText());
  }

  /** A proxy with no registry behind it may say 404 or 200 too, but not in these words. */
  private static boolean isAboutSchema(HttpResponse<String> answer) {
    return Set.of(200, 400, 404).contains(answer.statusCode())
        && answer.body().matches("(?s)\\s*\\{.*\"(schema|error_code)\"\\s*:.*");
  }

  private JsonNode accepted(String subject, HttpResponse<String> answer) {
    try {
      if (answer.statusCode() == 200) {
        return JSON.readTree(answer.body());
      }
    } catch (JsonProcessingException e) {
      throw new Problem("what answers at " + base + " is not a schema registry", e);
    }
    throw new Problem(
        "the schema registry at "
            + base
            + " refuses subject "
            + subject
            + " with status "
            + answer.statusCode()
            + ": "
            + Texts.clip(answer.body(), 300));
  }

  private HttpResponse<String> call(
      String method, String path, @Nullable JsonNode body, Predicate<HttpResponse<String>> isFinal)
      throws InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(base + path))
            .timeout(PATIENCE)
            .header("Content-Type", "application/vnd.schemaregistry.v1+json")
            .method(
                method,
                body == null
                    ? HttpRequest.BodyPublishers.noBody()
                    : HttpRequest.BodyPublishers.ofString(body.toString()));
    if (login != null) {
      request.header("Authorization", login);
    }
    for (int attempt = 0; ; attempt++) {
      String trouble;
      try {
        HttpResponse<String> answer =
            http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        if (isFinal.test(answer)) {
          return answer;
        }
        trouble = "status " + answer.statusCode();
      } catch (IOException e) {
        trouble = Problem.rootMessage(e);
      }
      if (attempt % 120 == 0) {
        LOG.warn("waiting for the schema registry at {}: {}", base, trouble);
      }
      Thread.sleep(500);
    }
  }
}
