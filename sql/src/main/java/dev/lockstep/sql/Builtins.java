package dev.lockstep.sql;

import java.util.List;
import java.util.Set;

/**
 * The functions of PostgreSQL's that scripts commonly call. Any other may be a user's, and do
 * anything.
 */
public final class Builtins {
  /** None of these is volatile. */
  public static final Set<String> STABLE =
      words(
          """
          now transaction_timestamp statement_timestamp timezone date_trunc date_part date make_date make_interval
          to_timestamp to_date to_char to_json to_jsonb json_build_object json_build_array jsonb_build_object
          jsonb_build_array jsonb_typeof to_tsvector current_setting current_database current_schema lower upper md5 sha256
          encode decode concat concat_ws format repeat replace substr substring overlay left right lpad rpad btrim ltrim rtrim length
          char_length split_part regexp_replace floor ceil round abs point daterange tsrange tstzrange int4range int8range
          array_fill array_length cardinality string_to_array num_nulls num_nonnulls txid_current pg_current_xact_id
          """);

  /** Those that SQL calls without parentheses. */
  static final Set<String> CLOCK_WORDS =
      words("current_timestamp current_date current_time localtime localtimestamp");

  private static final Set<String> CLOCKS = words("now transaction_timestamp statement_timestamp");

  /** With those of the extensions that come with PostgreSQL. */
  private static final Set<String> RANDOM =
      words(
          """
          random random_normal gen_random_uuid uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 uuidv4 uuidv7
          gen_random_bytes clock_timestamp timeofday
          """);

  private Builtins() {}

  public static boolean isStable(Name function) {
    return isAmong(STABLE, function) || isAmong(CLOCK_WORDS, function);
  }

  public static boolean isRandom(Name function) {
    return RANDOM.contains(function.last());
  }

  /** Whether two nodes would get different values. */
  public static boolean varies(Name function) {
    return isRandom(function) || isAmong(CLOCKS, function) || isAmong(CLOCK_WORDS, function);
  }

  /** Whether each is known to touch nothing that a script can define. */
  public static boolean areAll(List<Name> functions) {
    return functions.stream().allMatch(function -> isStable(function) || isRandom(function));
  }

  static boolean isAmong(Set<String> names, Name name) {
    return names.contains(name.last()) && name.schema().orElse("pg_catalog").equals("pg_catalog");
  }

  static Set<String> words(String text) {
    return Set.of(text.strip().split("\\s+", -1));
  }
}
