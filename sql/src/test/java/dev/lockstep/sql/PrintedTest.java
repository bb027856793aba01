package dev.lockstep.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrintedTest {
  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
      CHECK ((a = ANY ((ARRAY['x'::character varying])::text[]))) => CHECK ((a = ANY ((ARRAY['x'::character varying]))))
      CHECK ((a = ANY (ARRAY[('x'::character varying)::text]))) => CHECK ((a = ANY (ARRAY[('x'::character varying)::text])))
      CHECK ((((a >= 1) AND (a <= 5)) AND b)) => CHECK ((((a >= 1) AND (a <= 5))::pg_catalog.bool AND b))
      CHECK (((a OR b) AND c)) => CHECK (((a OR b) AND c))
      CHECK ((((a OR b) OR c) OR d)) => CHECK ((((a OR b)::pg_catalog.bool OR c)::pg_catalog.bool OR d))
      COMMENT ON TABLE t IS '((a AND b) AND c)' => COMMENT ON TABLE t IS '((a AND b) AND c)'
      """)
  void onlyWhatTheParserWouldRearrangeIsSpelledOtherwise(String printed, String exact) {
    assertThat(Printed.exactly(printed)).isEqualTo(exact);
  }
}
