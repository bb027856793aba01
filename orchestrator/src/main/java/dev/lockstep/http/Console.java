package dev.lockstep.http;

import static java.util.Objects.requireNonNull;

import io.javalin.http.Context;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The console's static files. They hold no data, so they need no token. */
final class Console {
  static final Map<String, String> FILES =
      Stream.of(
              "index.html",
              "style.css",
              "icon.svg",
              "app.js",
              "api.js",
              "dom.js",
              "live.js",
              "session.js",
              "fleet.js",
              "nodes.js",
              "drift.js",
              "tenants.js",
              "waves.js",
              "sagas.js",
              "migrations.js",
              "saga.js",
              "decide.js",
              "lanes.js",
              "script.js",
              "replay.js",
              "submit.js",
              "plan.js",
              "progress.js",
              "form.js",
              "drafts.js")
          .collect(
              Collectors.toMap(
                  file -> file.equals("index.html") ? "/" : "/console/" + file, file -> file));

  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

  private Console() {}

  static void send(Context request, String file) {
    request
        .header(
            "Content-Security-Policy",
            "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
        .header("X-Content-Type-Options", "nosniff")
        .header("Cache-Control", "no-cache")
        .contentType(TYPES.get(file.substring(file.indexOf('.') + 1)) + "; charset=utf-8")
        .result(requireNonNull(Console.class.getResourceAsStream("/console/" + file)));
  }
}
