package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.backup.Backup;
import dev.lockstep.document.Commands;
import dev.lockstep.document.ErrorReport;
import dev.lockstep.document.Json;
import dev.lockstep.events.EventLog;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.request.Hosts;
import dev.lockstep.schemas.Objection;
import io.javalin.Javalin;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpResponseException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The HTTP server. It binds first, so that a port in use is found at once, and serves once it is
 * ready.
 */
public final class Api implements AutoCloseable {
  private final boolean needsToken;
  private static final Logger LOG = LoggerFactory.getLogger(Api.class);
  private static final Duration START = Duration.ofSeconds(20);

  /** For room in memory, before a large body is refused. */
  private static final Duration ROOM = Duration.ofSeconds(5);

  private final CompletableFuture<Backend> ready = new CompletableFuture<>();
  private final Javalin server;
  private final String origin;
  private volatile BooleanSupplier processing = () -> false;

  public Api(InetSocketAddress address, Access access) {
    needsToken = access.needsToken();
    String host =
        address.getHostString().contains(":")
            ? "[" + address.getHostString() + "]"
            : address.getHostString();
    String where = host + ":" + address.getPort();
    origin = (access.tls() == null ? "http://" : "https://") + host;
    if (!access.needsToken() && !address.getAddress().isLoopbackAddress()) {
      throw new Problem(
          "the API runs any SQL on every node, so it listens on "
              + where
              + " only with LOCKSTEP_TOKEN set, or with --users");
    }
    server =
        Javalin.create(
            config -> {
              listen(config, address, access.tls());
              route(config, new Guard(access));
            });
    try {
      server.start();
    } catch (RuntimeException e) {
      throw new Problem(
          "cannot listen on "
              + where
              + ": "
              + Problem.rootMessage(e)
              + "; choose another address with --listen",
          e);
    }
  }

  /** Starts answering. A request that came a little early has waited for this. */
  public void serve(Orchestrator orchestrator, Hosts hosts) {
    ready.complete(new Backend(orchestrator, hosts));
    processing = orchestrator::isRunning;
  }

  public boolean needsToken() {
    return needsToken;
  }

  public String url() {
    return origin + ":" + server.port();
  }

  private static void listen(
      JavalinConfig config, InetSocketAddress address, @Nullable SSLContext tls) {
    config.startup.showJavalinBanner = false;
    config.startup.showOldJavalinVersionWarning = false;
    config.http.prefer405over404 = true;
    config.jetty.threadPool = new QueuedThreadPool(Backend.WAITERS + 100, 4);
    config.jetty.host = address.getAddress().getHostAddress();
    config.jetty.port = address.getPort();
    if (tls != null) {
      config.jetty.addConnector(
          (jetty, plain) -> {
            SslContextFactory.Server ssl = new SslContextFactory.Server();
            ssl.setSslContext(tls);
            HttpConfiguration secure = new HttpConfiguration(plain);
            secure.addCustomizer(new SecureRequestCustomizer(false));
            ServerConnector connector =
                new ServerConnector(jetty, ssl, new HttpConnectionFactory(secure));
            connector.setHost(config.jetty.host);
            connector.setPort(config.jetty.port);
            return connector;
          });
    }
  }

  private void route(JavalinConfig config, Guard guard) {
    config.routes.before(guard::check);
    config.routes.get("/healthz", request -> send(request, Map.of("status", "ok")));
    config.routes.get(
        "/readyz",
        request -> {
          boolean isReady = processing.getAsBoolean();
          send(
              request.status(isReady ? 200 : 503),
              Map.of("status", isReady ? "ready" : "not ready"));
        });
    config.routes.get(
        "/metrics",
        request -> {
          Guard.userOf(request).require(Permission.READ, User.EVERY_FLEET);
          request
              .contentType("text/plain; version=0.0.4; charset=utf-8")
              .result(backend().orchestrator().metrics());
        });
    config.routes.get(
        "/backup",
        request -> {
          Guard.userOf(request).require(Permission.MANAGE, User.EVERY_FLEET);
          EventLog log = backend().orchestrator().log();
          LOG.info(
              "a backup is taken by {}",
              Guard.userOf(request).name().isEmpty() ? request.ip() : Guard.userOf(request).name());
          Backup.write(log, request.contentType("application/gzip").res().getOutputStream());
        });
    config.routes.get(
        "/openapi.json",
        request ->
            request
                .contentType("application/json")
                .result(requireNonNull(Api.class.getResourceAsStream("/openapi.json"))));
    Console.FILES.forEach(
        (path, file) -> config.routes.get(path, request -> Console.send(request, file)));
    Routes.ALL.forEach(
        (name, answer) ->
            config.routes.addHttpHandler(
                HandlerType.findOrCreate(name.split(" ", 2)[0]),
                name.split(" ", 2)[1],
                request -> answer(request, answer)));
    config.routes.exception(Denied.class, (e, request) -> refuse(request, e.status, e, null));
    config.routes.exception(
        Refused.class,
        (e, request) ->
            refuse(
                request, ErrorReport.status(e.refusal().getObjection()), e, e.refusal().getLine()));
    config.routes.exception(Problem.class, (e, request) -> refuse(request, 503, e, null));
    config.routes.exception(
        HttpResponseException.class, (e, request) -> refuse(request, e.getStatus(), e, null));
    config.routes.exception(
        InterruptedException.class,
        (e, request) -> refuse(request, 503, new Problem("the server is stopping"), null));
    config.routes.exception(
        Exception.class,
        (e, request) -> {
          LOG.error("{} {} failed", request.method(), request.path(), e);
          refuse(request, 500, new Problem("internal error; see the server's log"), null);
        });
  }

  private void answer(Context request, Routes.Answer answer) throws Exception {
    Backend backend = backend();
    long length =
        request.header("Transfer-Encoding") == null
            ? Math.max(0, request.req().getContentLengthLong())
            : Call.BODY_BYTES;
    // A body that is past the limit is refused unread.
    int room = length > Call.BODY_BYTES ? 0 : (int) Math.min(Backend.KIBIBYTES, length >> 10);
    if (!backend.kibibytes().tryAcquire(room, ROOM.toMillis(), TimeUnit.MILLISECONDS)) {
      // A client that is still sending would not hear the answer.
      var unused = request.bodyInputStream().skip(length);
      throw new Refused(
          Objection.BUSY, "the server is busy with other large scripts; try again shortly");
    }
    try {
      send(request, answer.to(new Call(backend, request)));
    } finally {
      backend.kibibytes().release(room);
    }
  }

  private Backend backend() throws ExecutionException, InterruptedException {
    try {
      return ready.get(START.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new Problem("the server is still starting; try again shortly", e);
    }
  }

  private static void refuse(Context request, int status, Exception why, @Nullable Integer line) {
    send(request.status(status), new ErrorReport(String.valueOf(why.getMessage()), line));
  }

  private static void send(Context request, Object document) {
    String fleet = request.pathParamMap().get("fleet");
    request
        .header("X-Content-Type-Options", "nosniff")
        .contentType("application/json")
        .result(
            Json.text(
                    document,
                    Commands.of(fleet != null && Names.isValid(fleet) ? fleet : "default"),
                    false)
                .getBytes(UTF_8));
  }

  @Override
  public void close() {
    server.stop();
  }
}
