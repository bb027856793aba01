package dev.lockstep.input;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "CREATE ROLE r LOGIN PASSWORD 'hunter2'",
        "alter user r encrypted password\n  E'it\\'s hunter2'",
        "ALTER ROLE r PASSWORD $p$a'hunter2$p$",
        "ALTER ROLE r PASSWORD /* new */ 'a''hunter2'",
        "ALTER ROLE r VALID UNTIL 'infinity'PASSWORD'hunter2'",
        "ALTER ROLE r PASSWORD hunter2",
        "ALTER ROLE r PASSWORD \"hunter2\"",
        "ALTER ROLE r PASSWORD 'hunter2",
        "CREATE USER MAPPING FOR r SERVER s OPTIONS (user 'u', password 'hunter2')",
        "EXECUTE 'ALTER ROLE r PASSWORD ''hunter2'''",
        "EXECUTE format('CREATE ROLE %I PASSWORD %L LOGIN', 'r', 'hunter2')",
        "EXECUTE 'ALTER ROLE r PASSWORD ' || quote_literal('hunter2')",
        "CONNECTION 'host=h password=hunter2 dbname=d'",
        "CONNECTION 'postgres://u:hunter2@h/d'"
      })
  void masksEveryWayToWriteAPassword(String sql) {
    assertThat(Secrets.mask(sql))
        .doesNotContain("hunter2")
        .contains("***")
        .hasLineCount((int) sql.lines().count());
  }

  @Test
  void leavesAColumnCalledPasswordAlone() {
    String sql =
        "CREATE TABLE users (password text NOT NULL, role text); UPDATE t SET a = 'password'; DELETE FROM t; SELECT 'x'";
    assertThat(Secrets.mask(sql)).isEqualTo(sql);
  }

  @Test
  void masksAPasswordThatAMessageQuotesWithoutItsKeyword() {
    assertThat(
            Secrets.maskAbout(
                "ALTER ROLE r PASSWORD hunter2", "syntax error at or near \"hunter2\""))
        .isEqualTo("syntax error at or near \"***\"");
  }

  @Test
  void theNameOfASecretStaysInView() {
    String script = "CREATE ROLE r PASSWORD :'secret.R'; UPDATE t SET password = :'secret.R'";
    assertThat(Secrets.mask(script)).isEqualTo(script);
    assertThat(Secrets.lineOfMaskedCode(script + "; ALTER ROLE r PASSWORD 'word'")).isEmpty();
  }
}
