package dev.lockstep.command.process;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Problem;
import dev.lockstep.log.PrivateFiles;
import dev.lockstep.output.Scripts;
import dev.lockstep.webhook.Receiver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Option;

/** {@code --webhook}. */
final class WebhookOption {
  @Option(
      names = "--webhook",
      paramLabel = "URL",
      description =
          "POST each saga's end and each node's change of state there, signed with LOCKSTEP_WEBHOOK_SECRET. env:NAME reads the URL from a variable.")
  @Nullable String given;

  /** Null if there is none. It refuses a bad one. */
  @Nullable String url() {
    if (given == null) {
      return null;
    }
    String url = given.startsWith("env:") ? System.getenv(given.substring("env:".length())) : given;
    if (url == null) {
      throw new Problem("the variable that --webhook names is not set");
    }
    return Receiver.parse(url).toString();
  }

  /** Without a secret in the variable, it makes one and keeps it in the data folder. */
  static Receiver receiver(String url, Path data) {
    String secret = requireNonNullElse(System.getenv("LOCKSTEP_WEBHOOK_SECRET"), "").strip();
    Path file = data.resolve("webhook.secret");
    try {
      if (secret.isEmpty() && !Files.exists(file)) {
        PrivateFiles.write(file, Receiver.newSecret() + "\n");
      }
      if (secret.isEmpty()) {
        LoggerFactory.getLogger(WebhookOption.class)
            .info("the webhook's events are signed with the secret in {}", file);
      }
      return new Receiver(url, secret.isEmpty() ? Files.readString(file).strip() : secret);
    } catch (IOException e) {
      throw new Problem("cannot use " + file + ": " + Scripts.describe(e), e);
    }
  }
}
