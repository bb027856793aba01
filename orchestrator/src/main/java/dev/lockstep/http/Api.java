package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Problem;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.query.Reports;
import io.javalin.Javalin;
import io.javalin.config.JavalinConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HttpResponseException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The HTTP server. It binds first, so that a port in use is found at once, and serves once it is
 * ready.
 */
public final class Api implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Api.class);
  private static final Duration START = Duration.ofSeconds(20);

  private interface Route {
    ObjectNode answer(Call call) throws Exception;
  }

  private final CompletableFuture<Backend> ready = new CompletableFuture<>();
  private final Javalin server;
  private final String host;
  private volatile BooleanSupplier processing = () -> false;

  public Api(InetSocketAddress address, @Nullable String token) {
    host =
        address.getHostString().contains(":")
            ? "[" + address.getHostString() + "]"
            : address.getHostString();
    String where = host + ":" + address.getPort();
    if (token == null && !address.getAddress().isLoopbackAddress()) {
      throw new Problem(
          "the API runs any SQL on every node, so it listens on "
              + where
              + " only with LOCKSTEP_TOKEN set");
    }
    server = Javalin.create(config -> configure(config, new Guard(token)));
    try {
      server.start(address.getAddress().getHostAddress(), address.getPort());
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

  private void configure(JavalinConfig config, Guard guard) {
    config.startup.showJavalinBanner = false;
    config.startup.showOldJavalinVersionWarning = false;
    config.http.prefer405over404 = true;
    config.jetty.threadPool = new QueuedThreadPool(Backend.WAITERS + 100, 4);
    config.routes.before(guard::check);
    config.routes.get("/healthz", request -> send(request, Reports.object().put("status", "ok")));
    config.routes.get(
        "/readyz",
        request -> {
          boolean isReady = processing.getAsBoolean();
          send(
              request.status(isReady ? 200 : 503),
              Reports.object().put("status", isReady ? "ready" : "not ready"));
        });
    String fleet = "/v1/fleets/{fleet}";
    config.routes.get("/v1/fleets", handler(FleetRoutes::fleets));
    config.routes.post(fleet + "/sagas", handler(SagaRoutes::submit));
    config.routes.get(fleet + "/sagas", handler(SagaRoutes::list));
    config.routes.get(fleet + "/sagas/{id}", handler(SagaRoutes::saga));
    config.routes.post(fleet + "/sagas/{id}/cancel", handler(SagaRoutes::cancel));
    config.routes.post(fleet + "/sagas/{id}/approve", handler(SagaRoutes::approve));
    config.routes.get(fleet + "/sagas/{id}/replay", handler(ReplayRoutes::replay));
    config.routes.get(fleet + "/sagas/{id}/export", handler(ReplayRoutes::export));
    config.routes.get(fleet + "/replay", handler(ReplayRoutes::all));
    config.routes.get(fleet + "/revision", handler(FleetRoutes::revision));
    config.routes.post("/v1/plan", handler(SagaRoutes::plan));
    Console.FILES.forEach(
        (path, file) -> config.routes.get(path, request -> Console.send(request, file)));
    config.routes.get(fleet + "/migrations", handler(MigrationRoutes::list));
    config.routes.post(fleet + "/migrations", handler(MigrationRoutes::submit));
    config.routes.post(fleet + "/migrations/marks", handler(MigrationRoutes::mark));
    config.routes.get(fleet + "/migrations/foreign", handler(MigrationRoutes::foreign));
    config.routes.get(fleet + "/nodes", handler(NodeRoutes::list));
    config.routes.post(fleet + "/nodes", handler(NodeRoutes::add));
    config.routes.post(fleet + "/nodes/{node}/pause", handler(NodeRoutes::pause));
    config.routes.post(fleet + "/nodes/{node}/resume", handler(NodeRoutes::resume));
    config.routes.delete(fleet + "/nodes/{node}", handler(NodeRoutes::remove));
    config.routes.get(fleet + "/version", handler(FleetRoutes::version));
    config.routes.get(fleet + "/changes", handler(FleetRoutes::changes));
    config.routes.get(fleet + "/drift", handler(FleetRoutes::drift));
    config.routes.get(fleet + "/doctor", handler(FleetRoutes::doctor));
    config.routes.exception(Refused.class, (e, request) -> refuse(request, e.status, e, e.line));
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

  /** Starts answering. A request that came a little early has waited for this. */
  public void serve(Orchestrator orchestrator, Hosts hosts) {
    ready.complete(new Backend(orchestrator, hosts));
    processing = orchestrator::isRunning;
  }

  public String url() {
    return "http://" + host + ":" + server.port();
  }

  private Handler handler(Route route) {
    return request -> {
      Backend backend;
      try {
        backend = ready.get(START.toMillis(), TimeUnit.MILLISECONDS);
      } catch (TimeoutException e) {
        throw new Problem("the server is still starting; try again shortly", e);
      }
      send(request, route.answer(new Call(backend, request)));
    };
  }

  private static void refuse(Context request, int status, Exception why, @Nullable Integer line) {
    send(request.status(status), Reports.refusal(String.valueOf(why.getMessage()), line));
  }

  private static void send(Context request, ObjectNode document) {
    request
        .header("X-Content-Type-Options", "nosniff")
        .contentType("application/json")
        .result(document.toString().getBytes(UTF_8));
  }

  @Override
  public void close() {
    server.stop();
  }
}
