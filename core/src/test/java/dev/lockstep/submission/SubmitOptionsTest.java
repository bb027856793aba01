package dev.lockstep.submission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.document.Json;
import dev.lockstep.input.Problem;
import dev.lockstep.schemas.Submit;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SubmitOptionsTest {
  @ParameterizedTest
  @EnumSource
  void eachOptionReachesTheSubmitAndIsReadBackFromIt(SubmitOption option) {
    SubmitOptions given =
        new SubmitOptions()
            .with(
                option,
                switch (option.form) {
                  case FLAG -> true;
                  case DURATION, POSITIVE_DURATION -> Duration.ofSeconds(7);
                  case MODE -> "two-phase";
                  case ID, SCRIPT -> "text";
                  case TIME -> "2030-01-31T02:00:00Z";
                  case COUNT -> 7;
                  case TARGETS -> List.of("a", "b");
                });
    if (option == SubmitOption.REPLICA_TIMEOUT) {
      given = given.with(SubmitOption.AWAIT_REPLICAS, true);
    }
    assertThat(SubmitOptions.of(submit(given)).asMap()).containsAllEntriesOf(given.asMap());
    assertThat(SubmitOptions.differences(submit(given), submit(new SubmitOptions())))
        .contains(option.flag());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      SUBMIT  | {"dryrun": true}            | unknown field "dryrun"
      MIGRATE | {"dryRun": true}            | unknown field "dryRun"
      UNDO    | {"canary": ["a"]}           | unknown field "canary"
      SUBMIT  | {"dryRun": "true"}          | must be true or false
      SUBMIT  | {"canary": "a"}             | must be an array
      SUBMIT  | {"canary": [1]}             | must be a string
      SUBMIT  | {"lockTimeout": 5}          | must be a string
      SUBMIT  | {"commit": "sometimes"}     | two-phase
      SUBMIT  | {"replicaTimeout": "1s"}    | goes with --await-replicas
      SUBMIT  | {"at": "2030-01-31 02:00"}  | no zone
      SUBMIT  | {"at": "tonight"}           | cannot be read
      """)
  void whatARequestCannotTakeIsRefused(SubmitOption.Use use, String body, String cause)
      throws IOException {
    SubmitOptions options = Json.builder().build().readValue(body, SubmitOptions.class);
    assertThatThrownBy(() -> options.toSubmit(use, "id", ""))
        .isInstanceOf(Problem.class)
        .hasMessageContaining(cause);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2030-01-31T02:00Z",
        "2030-01-31 03:00+01",
        " 2030-01-31t03:00+0100",
        "2030-01-31 02:00 utc"
      })
  void aTimeIsReadAsPeopleTypeIt(String time) {
    assertThat(
            Instant.ofEpochMilli(submit(new SubmitOptions().with(SubmitOption.AT, time)).getAt()))
        .isEqualTo("2030-01-31T02:00:00Z");
  }

  private static Submit submit(SubmitOptions options) {
    return options.toSubmit(SubmitOption.Use.SUBMIT, "id", "SELECT 1");
  }
}
