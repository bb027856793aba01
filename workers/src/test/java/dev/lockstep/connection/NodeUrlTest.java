package dev.lockstep.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Problem;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodeUrlTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "postgres://u:p%40ss@db:6000/app?sslmode=require | postgres://u@db:6000/app",
        "postgresql://u@[::1]/a%20b | postgres://u@[::1]/a b",
        "jdbc:postgresql://db/app?user=u&password=p | postgres://u@db/app",
        "postgres:///?host=db&port=1&user=u&connect_timeout=3 | postgres://u@db:1/u",
        "env:URL | postgres://v@there/app"
      })
  void readsTheUsualForms(String url, String shown) {
    assertThat(NodeUrl.parse(url, Map.of("URL", "postgres://there/app", "PGUSER", "v")))
        .hasToString(shown);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mysql://u:secret@db/app",
        "postgres://u:sec#ret@db/app",
        "postgres://u:sec/ret@db/app",
        "postgres://u:12/secret@db/app",
        "postgres://u:sec%ret@db/app",
        "postgres://u:12?sec=ret@db/app",
        "postgres://db/app?password=a&secret=b",
        "postgres://u:secret@db:99999/app",
        "env:UNSET",
        "env:postgres://u:secret@db/app",
        "postgres://db/app&password=secret",
        "postgres://db/app?user=u;password=secret"
      })
  void refusesAWrongUrlWithoutRepeatingIt(String url) {
    assertThatThrownBy(() -> NodeUrl.parse(url, Map.of()))
        .isInstanceOf(Problem.class)
        .hasNoCause()
        .message()
        .doesNotContain("sec", "ret@");
  }
}
