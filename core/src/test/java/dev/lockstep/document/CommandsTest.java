package dev.lockstep.document;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandsTest {
  private final Commands shop = Commands.of("shop");

  @Test
  void aCommandGetsItsFleetOnceWhoeverCompletesIt() {
    String fromServer = shop.complete("run: lockstep tenant add t_1 --on a; see lockstep nodes.");
    assertThat(fromServer)
        .isEqualTo(
            "run: lockstep tenant add --fleet shop t_1 --on a; see lockstep nodes --fleet shop.");
    assertThat(shop.complete(fromServer)).isEqualTo(fromServer);
    Commands remote = shop.through("--config", "my $fleet.yaml");
    assertThat(remote.complete(remote.complete(fromServer)))
        .endsWith("see lockstep nodes --config 'my $fleet.yaml' --fleet shop.");
    assertThat(Commands.of("default").complete("lockstep drift")).isEqualTo("lockstep drift");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "lockstep tenant base --help",
        "lockstep restore",
        "-- lockstep: batch",
        "the schema lockstep lists",
        "my-lockstep status"
      })
  void otherWordsStay(String words) {
    assertThat(shop.complete(words)).isEqualTo(words);
  }

  @Test
  void aScriptInADocumentStaysAsItIs() {
    String words = "see lockstep drift";
    assertThat(
            Json.text(
                FailureReportBuilder.builder().message(words).source(words).build(), shop, false))
        .contains(
            "\"message\":\"see lockstep drift --fleet shop\"", "\"source\":\"see lockstep drift\"");
  }
}
