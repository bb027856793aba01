package dev.lockstep.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ClientSqlTest {
  private static Sql sql(String text) {
    return ClientSql.statements(text).get(0);
  }

  @Test
  void parametersAreWrittenInOnlyWhereTheyAreCode() {
    List<String> values = IntStream.rangeClosed(1, 10).mapToObj(i -> "'v" + i + "'").toList();
    assertThat(
            ClientSql.withParameters(
                    sql("SELECT $1, $10::int, $2[1], '$1', a$1, $$ $1 $$ /* $1 */, \"$1\""), values)
                .text())
        .isEqualTo("SELECT 'v1', 'v10'::int, ('v2')[1], '$1', a$1, $$ $1 $$ /* $1 */, \"$1\"");
  }

  @Test
  void aQualifierGoesFromNamesAndStaysInData() {
    assertThat(
            ClientSql.withoutQualifier(
                    sql(
                        "UPDATE \"acme\".t SET a = nextval('ACME.s'::regclass), b = 'acme.com', c = Acme.f(x.acme.y)"),
                    "acme")
                .text())
        .isEqualTo("UPDATE t SET a = nextval('s'::regclass), b = 'acme.com', c = f(x.acme.y)");
  }

  @Test
  void aNameOfWithHidesATableOnlyAfterItsOwnQuery() {
    assertThat(sources("WITH users AS (SELECT * FROM users) SELECT id FROM users"))
        .containsExactly("users");
    assertThat(sources("SELECT FROM (WITH a AS (SELECT) TABLE a) x, a")).containsExactly("a");
    assertThat(sources("WITH RECURSIVE a AS (TABLE b UNION TABLE a), b AS (TABLE c) TABLE a"))
        .containsExactly("c");
  }

  private static Stream<String> sources(String query) {
    return ((Query) sql(query).command()).sources().stream().map(source -> source.table().last());
  }

  @Test
  void aCopyComesWithoutItsRows() {
    assertThat(ClientSql.statements("COPY t FROM stdin; SELECT 1")).hasSize(2);
  }

  @Test
  void anAliasAfterOrdinalityIsNoCall() {
    assertThat(sql("SELECT * FROM unnest(a) WITH ORDINALITY cols(id, place)").calls())
        .containsExactly(Name.of("unnest"));
  }
}
