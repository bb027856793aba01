package dev.lockstep.sql;

import java.util.Set;

/** A type as it is written. {@code name} is only its first word, as in {@code double precision}. */
public record TypeName(Name name, String text) {
  private static final Set<String> SERIAL =
      Set.of("smallserial", "serial", "bigserial", "serial2", "serial4", "serial8");
  private static final Set<String> COMMON =
      Set.of(
          ("smallint int integer bigint int2 int4 int8 bool boolean text char character varchar numeric decimal real double"
                  + " float float4 float8 date time timetz timestamp timestamptz interval uuid json jsonb bytea inet tsvector")
              .split(" ", -1));

  static TypeName of(Phrase phrase) {
    return new TypeName(phrase.isEmpty() ? Name.of("") : new Cursor(phrase).name(), phrase.text());
  }

  boolean isSerial() {
    return Builtins.isAmong(SERIAL, name);
  }

  /** Any other may be a domain. */
  public boolean isBuiltIn() {
    return Builtins.isAmong(COMMON, name);
  }
}
