package dev.lockstep.api;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.Commands;
import dev.lockstep.document.PartReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.output.Output;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes what a run says on to the log and to the listeners, and keeps its report. */
final class Hearing implements Output {
  private static final Logger LOG = LoggerFactory.getLogger(Lockstep.class);

  /** A command that a message names would need the nodes as flags. */
  static final Commands COMMANDS = Commands.of("default").throughNodes();

  final List<String> warnings = new ArrayList<>();
  dev.lockstep.flow.@Nullable MigrateResult report;
  Supplier<String> words = () -> "";
  private final List<Listener> listeners;

  Hearing(List<Listener> listeners) {
    this.listeners = listeners;
  }

  @Override
  public void line(String text) {
    progress(text);
  }

  @Override
  public void progress(String words) {
    String text = COMMANDS.complete(words);
    LOG.info("{}", Output.plain(text));
    tell(listener -> listener.onMessage(text));
  }

  @Override
  public void warning(String words) {
    String text = COMMANDS.complete(words);
    warnings.add(text);
    LOG.warn("{}", Output.plain(text));
    tell(listener -> listener.onWarning(text));
  }

  @Override
  public void applied(String file) {
    tell(listener -> listener.onApplied(file));
  }

  @Override
  public void working(SagaReport saga) {
    for (PartReport node : saga.nodes()) {
      PartReport.Build build = node.progress();
      Progress progress =
          new Progress(
              requireNonNullElse(saga.migration(), saga.id()),
              node.name(),
              build == null ? null : build.tenant(),
              build == null || build.phase().isEmpty() ? node.state() : build.phase(),
              build == null ? null : build.percent(),
              build == null ? null : build.rows(),
              build == null || build.secondsLeft() == null
                  ? null
                  : Duration.ofSeconds(build.secondsLeft()));
      tell(listener -> listener.onProgress(progress));
    }
  }

  @Override
  public <T> void result(T result, Function<T, String> asText) {
    report = (dev.lockstep.flow.MigrateResult) result;
    words = () -> asText.apply(result).strip();
    if (report.summary() != null && report.error() == null) {
      progress(report.summary());
    }
  }

  /** A listener's fault must not cancel a migration. */
  private void tell(Consumer<Listener> news) {
    for (Listener listener : listeners) {
      try {
        news.accept(listener);
      } catch (RuntimeException e) {
        LOG.warn("a listener has failed", e);
      }
    }
  }
}
