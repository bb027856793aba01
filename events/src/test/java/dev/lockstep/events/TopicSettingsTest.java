package dev.lockstep.events;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Problem;
import java.util.Map;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.junit.jupiter.api.Test;

class TopicSettingsTest {
  /** Of the settings that Lockstep asks about, those that Redpanda describes. */
  private static final Map<String, String> REDPANDA =
      Map.of(
          "cleanup.policy",
          "delete",
          "retention.ms",
          "-1",
          "retention.bytes",
          "-1",
          "max.message.bytes",
          "1048576");

  @Test
  void aBrokerMayLackTheSettingsAboutReplicas() {
    assertThat(check(REDPANDA)).isEqualTo(1 << 20);
  }

  @Test
  void oneThatDoesNotTellItsRetentionIsRefused() {
    assertThatThrownBy(() -> check(Map.of("cleanup.policy", "delete")))
        .isInstanceOf(Problem.class)
        .hasMessageContaining("does not tell how long");
  }

  private static int check(Map<String, String> settings) {
    return Topics.check(
        "journal",
        Topic.JOURNAL,
        new Config(
            settings.entrySet().stream()
                .map(each -> new ConfigEntry(each.getKey(), each.getValue()))
                .toList()),
        3);
  }
}
