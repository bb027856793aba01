package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.input.Refused;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BodyTest {
  record Request(
      @JsonProperty(required = true) String name, boolean flag, Long number, List<String> names) {}

  @Test
  void aNullCountsAsAbsent() {
    assertThat(bind("{\"name\": \"a\", \"flag\": null, \"number\": 3}"))
        .isEqualTo(new Request("a", false, 3L, List.of()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ["secret"]                          | a JSON object
      {"name": "secret"                   | a JSON object
      {"name": "secret", "name": "b"}     | a JSON object
      {"name": "a"} "secret"              | a JSON object
      {"name": null}                      | with the field "name"
      {"name": 1}                         | "name" must be a string
      {"name": "secret\\ud800"}            | "name" must be a string of valid Unicode
      {"name": "a", "flag": "secret"}     | "flag" must be true or false
      {"name": "a", "number": 1.5}        | "number" must be a whole number
      {"name": "a", "number": 99999999999999999999} | "number" must be a whole number
      {"name": "a", "names": "secret"}    | "names" must be an array
      {"name": "a", "names": [null]}      | "names" must be a string
      {"name": "a", "Flag": "secret"}     | unknown field "Flag"
      """)
  void aRefusalNamesTheFieldAndNeverQuotesItsValue(String body, String cause) {
    assertThatThrownBy(() -> bind(body))
        .isInstanceOf(Refused.class)
        .hasMessageContaining(cause)
        .hasMessageNotContaining("secret");
  }

  private static Request bind(String body) {
    return Body.bind(body.getBytes(UTF_8), Request.class);
  }
}
