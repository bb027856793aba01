package dev.lockstep.input;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
  true | CREATE ROLE r PASSWORD 'x'
  true | alter user r with password'x'
  true | ALTER ROLE r PASSWORD /* new */ $p$x$p$
  true | CREATE ROLE r PASSWORD hunter2
  true | CREATE USER MAPPING FOR r SERVER s OPTIONS (user 'r', password 'x')
  true | SELECT dblink_connect('host=h password=x')
  true | SELECT dblink_connect('password=x host=h')
  true | SELECT dblink_connect('host=h password = ''x y'' ')
  true | SELECT connect('postgres://u:x@h/d')
  true | SELECT connect('jdbc:postgresql://h/d?password=x')
  true | DO $$ BEGIN EXECUTE format('ALTER ROLE r PASSWORD %L', 'x'); END $$
  true | DO 'BEGIN ALTER ROLE r PASSWORD ''x''; END'
  true | UPDATE users SET password = 'x'
  false | CREATE ROLE r PASSWORD :'secret.R'
  false | ALTER ROLE r PASSWORD NULL
  false | CREATE TABLE users (password text DEFAULT '', kind text DEFAULT 'password')
  false | COMMENT ON COLUMN users.password IS 'The hashed password'; COMMENT ON TABLE users IS 'x'
  false | UPDATE users SET password = '' WHERE password IS NULL
  false | CREATE FUNCTION f(p text) RETURNS void BEGIN ATOMIC UPDATE users SET password = crypt(p, gen_salt('bf')); END
  false | INSERT INTO links VALUES ('https://example.com:8443/a')
  """)
  void onlyAPasswordThatIsSpeltOutKeepsAScriptFromTheLedger(boolean holds, String script) {
    assertThat(Secrets.holdsPassword(script)).isEqualTo(holds);
  }
}
