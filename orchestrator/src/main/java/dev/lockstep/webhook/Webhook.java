package dev.lockstep.webhook;

import dev.lockstep.events.EventLog;
import dev.lockstep.log.Threads;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Notices;
import dev.lockstep.state.Decision;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends the journal's events one by one, each until it is taken. It reads the server's view on a
 * thread of its own, so no saga waits for it.
 */
public final class Webhook implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Webhook.class);
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

  /** Kafka forgets the offsets of a group that has not committed for some days. */
  private static final Duration REFRESH = Duration.ofHours(1);

  private final Receiver receiver;
  private final Places places;
  private @Nullable Thread thread;

  /** The time of the event that is being sent, or 0. */
  private volatile long sending;

  /** Make it before the stream starts. */
  public Webhook(EventLog log, Path data, Receiver receiver)
      throws IOException, InterruptedException {
    this.receiver = receiver;
    places = new Places(log, data);
  }

  public void start(JournalView view, Consumer<Throwable> onFailure) {
    thread = Threads.daemon("webhook", () -> run(view));
    thread.setUncaughtExceptionHandler((same, error) -> onFailure.accept(error));
    thread.start();
  }

  /** The age of the oldest event that has not been taken. */
  public Duration delay() {
    long since = sending;
    return Duration.ofMillis(since == 0 ? 0 : System.currentTimeMillis() - since);
  }

  private void run(JournalView view) {
    try {
      while (true) {
        view.await(REFRESH, () -> oldest(view).isPresent());
        Optional<Map.Entry<TopicPartition, Notices.Notice>> next = oldest(view);
        if (next.isPresent()) {
          send(next.get().getValue());
          places.pass(next.get().getKey(), next.get().getValue().offset());
        }
        places.keep();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private Optional<Map.Entry<TopicPartition, Notices.Notice>> oldest(JournalView view) {
    return places.all().entrySet().stream()
        .flatMap(
            place ->
                view
                    .notice(place.getKey().partition(), place.getValue().offset())
                    .map(notice -> Map.entry(place.getKey(), notice))
                    .stream())
        .min(Comparator.comparingLong(each -> each.getValue().time()));
  }

  private void send(Notices.Notice notice) throws InterruptedException {
    sending = notice.time();
    for (Notices.Event event : notice.events()) {
      int attempt = 0;
      for (Optional<String> trouble = receiver.post(event);
          trouble.isPresent();
          trouble = receiver.post(event)) {
        if (attempt % 20 == 0) {
          LOG.warn(
              "the webhook at {} has not taken event {}, which is sent until it does: {}",
              receiver,
              event.id(),
              trouble.get());
          places.keep();
        }
        Thread.sleep(Decision.pause(attempt++, LONGEST_PAUSE));
      }
    }
    sending = 0;
  }

  @Override
  public void close() {
    if (thread != null) {
      thread.interrupt();
      Threads.join(thread);
    }
  }
}
