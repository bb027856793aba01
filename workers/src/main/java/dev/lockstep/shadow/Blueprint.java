package dev.lockstep.shadow;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Digests;
import dev.lockstep.sql.Printed;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the catalog has of a table, as the statements that would make it again. */
final class Blueprint {
  enum Phase {
    /** Makes the schemas in which the new table is built. */
    SCHEMA,
    /** Makes the table, as far as it must be there before its rows. */
    TABLE,
    INDEX,
    /** Makes the schemas to which the old table goes. */
    EXILE,
    /** Locks what is no table. */
    LOCK,
    /** No statement, but the name of another table that an exchange locks. */
    NEIGHBOUR,
    /** No statement, but the facts of a {@link Member}. */
    MEMBER,
    /** Frees the old table, and moves the new one to its place. */
    LEAVE,
    /** Makes the old table refuse the writes of whoever has waited for it by its OID. */
    SEAL,
    /** Gives the new table all that hung on the old one. */
    ARRIVE
  }

  /**
   * The table, or one of its partitions. It has three qualified names: as it stands, where its
   * successor is built, and where it goes.
   */
  record Member(
      long oid,
      String name,
      String built,
      String gone,
      String ownName,
      boolean hasRows,
      boolean unlogged) {}

  private record Part(Phase phase, List<String> statements) {}

  private static final String QUERY = CatalogQueries.resource(Blueprint.class, "blueprint.sql");

  private final List<Part> parts;

  private Blueprint(List<Part> parts) {
    this.parts = parts;
  }

  /** Under {@link Pinned} settings. blueprint.sql describes the parameters. */
  static Blueprint read(Db db, long table, @Nullable String coming, String going, String mark)
      throws SQLException {
    return new Blueprint(
        db.listOften(
            CatalogQueries.forVersion(QUERY, db.majorVersion()),
            row -> new Part(Phase.valueOf(row.getString(1)), Db.array(row, 2)),
            table,
            Objects.requireNonNullElse(coming, ""),
            going,
            mark));
  }

  /** Those of each list belong into one transaction. */
  List<List<String>> groups(Phase phase) {
    return printed(phase).map(group -> group.stream().map(Printed::exactly).toList()).toList();
  }

  List<String> statements(Phase... phases) {
    return Stream.of(phases)
        .flatMap(phase -> groups(phase).stream())
        .flatMap(List::stream)
        .toList();
  }

  /** The table itself is the first. */
  List<Member> members() {
    return printed(Phase.MEMBER)
        .map(
            facts ->
                new Member(
                    Long.parseLong(facts.get(0)),
                    facts.get(1),
                    facts.get(2),
                    facts.get(3),
                    facts.get(4),
                    facts.get(5).equals("r"),
                    facts.get(6).equals("u")))
        .toList();
  }

  long[] oids() {
    return members().stream().mapToLong(Member::oid).toArray();
  }

  /** Of all that a copy depends on: how the rows are stored, and which keys they must satisfy. */
  String digest() {
    return Digests.of(
        Stream.concat(
                lines(Phase.TABLE, Phase.INDEX),
                lines(Phase.LEAVE).filter(line -> line.contains(" DROP CONSTRAINT ")))
            .collect(Collectors.joining("\n")),
        32);
  }

  /** A statement of these phases that only one of the two has. */
  Optional<String> difference(Blueprint other, Phase... phases) {
    Set<String> mine = lines(phases).collect(Collectors.toCollection(TreeSet::new));
    Set<String> theirs = other.lines(phases).collect(Collectors.toCollection(TreeSet::new));
    return Stream.concat(mine.stream(), theirs.stream())
        .filter(line -> !mine.contains(line) || !theirs.contains(line))
        .findFirst();
  }

  private Stream<String> lines(Phase... phases) {
    return Stream.of(phases).flatMap(this::printed).flatMap(List::stream).sorted();
  }

  private Stream<List<String>> printed(Phase phase) {
    return parts.stream().filter(part -> part.phase() == phase).map(Part::statements);
  }
}
