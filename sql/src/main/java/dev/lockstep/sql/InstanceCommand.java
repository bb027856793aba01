package dev.lockstep.sql;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The statements about the instance, or about another one, that need more than their object's name.
 */
public sealed interface InstanceCommand extends Command {
  /**
   * An option of a database or a tablespace.
   *
   * @param value as the catalog spells it; null for {@code DEFAULT}
   * @param written the value for SQL, where a name is wanted
   */
  record Option(String name, @Nullable String value, String written, Span whole, Span place) {}

  /** Of a database or a tablespace. */
  record CreateStorage(Thing thing, Span naming, List<Option> options) implements InstanceCommand {
    @Override
    public Effects effects() {
      return Effects.creating(thing);
    }

    public Optional<Option> option(String name) {
      return options.stream().filter(option -> option.name().equals(name)).findFirst();
    }
  }

  /**
   * Sets or resets a default of a role, of a database, or of a role in a database.
   *
   * @param naming where the database's name stands
   */
  record SetDefault(@Nullable String role, @Nullable String database, Span naming)
      implements InstanceCommand {
    @Override
    public Effects effects() {
      return Effects.changing(
          List.of(
              role != null
                  ? new Thing(ObjectKind.ROLE, Name.of(role))
                  : new Thing(ObjectKind.DATABASE, Name.of(requireNonNull(database)))));
    }
  }

  /** To another tablespace. */
  record MoveDatabase(Thing database) implements InstanceCommand {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(database));
    }
  }

  record AlterSystem() implements InstanceCommand {
    @Override
    public Effects effects() {
      return Effects.ALL;
    }
  }

  /**
   * Creates or alters one. {@code refreshes} is whether it does so unless an option says otherwise.
   */
  record Subscribe(Thing subscription, boolean creates, boolean refreshes, Options options)
      implements InstanceCommand {
    @Override
    public Effects effects() {
      return creates ? Effects.creating(subscription) : Effects.changing(List.of(subscription));
    }
  }
}
