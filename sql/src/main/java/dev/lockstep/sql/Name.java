package dev.lockstep.sql;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A name with the qualifiers that the script gives it, each as the catalog spells it. */
public record Name(List<String> parts) {
  private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_]*");

  /** The words that name nothing unless they are quoted. */
  public static final Set<String> RESERVED =
      Builtins.words(
          """
          all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation
          column concurrently constraint create cross current_catalog current_date current_role current_schema current_time
          current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze
          from full grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit
          localtime localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references
          returning right select session_user similar some symmetric system_user table tablesample then to trailing true union
          unique user using variadic verbose when where window with
          """);

  public static Name of(String... parts) {
    return new Name(List.of(parts));
  }

  public String last() {
    return parts.get(parts.size() - 1);
  }

  public Optional<String> schema() {
    return parts.size() < 2 ? Optional.empty() : Optional.of(parts.get(parts.size() - 2));
  }

  /** Another name with the same qualifiers. */
  public Name beside(String other) {
    return schema().map(schema -> of(schema, other)).orElseGet(() -> of(other));
  }

  /** Whether a block puts it together as it runs. */
  public boolean isComputed() {
    return parts.stream().anyMatch(part -> part.contains(Blocks.COMPUTED));
  }

  /** For SQL, where PostgreSQL then resolves it as it would in the script. */
  public String quoted() {
    return parts.stream().map(Name::quote).collect(Collectors.joining("."));
  }

  public static String quote(String identifier) {
    return PLAIN.matcher(identifier).matches() && !RESERVED.contains(identifier)
        ? identifier
        : '"' + identifier.replace("\"", "\"\"") + '"';
  }

  /** For people, so without the schema public. */
  @Override
  public String toString() {
    return String.join(
        ".", parts.size() == 2 && parts.get(0).equals("public") ? List.of(last()) : parts);
  }
}
