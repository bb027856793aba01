package dev.lockstep.operation;

import dev.lockstep.schemas.Kind;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the operation for a statement that the planner has recognised. */
public final class Operations {
  private Operations() {}

  /** Empty for a statement that runs as it is written. */
  public static Optional<Operation> of(Kind kind) {
    return switch (kind) {
      case CREATE_DATABASE -> Optional.of(new CreateDatabase());
      case CREATE_INDEX -> Optional.of(new CreateIndex());
      case CREATE_TABLESPACE -> Optional.of(new CreateTablespace());
      case DROP_DATABASE -> Optional.of(new DropDatabase());
      case DROP_INDEX -> Optional.of(new DropIndex());
      case DROP_TABLESPACE -> Optional.of(new DropTablespace());
      case PLAIN,
          SETTING,
          COPY,
          ROUTINE,
          CONNECT,
          CONFIGURE_DATABASE,
          MAINTAIN,
          REINDEX_CONCURRENTLY,
          REBUILD,
          AFTER_WRITES ->
          Optional.empty();
    };
  }

  static List<ObjectType> objectTypes() {
    return Stream.concat(
            Stream.of(Kind.values())
                .flatMap(kind -> of(kind).stream())
                .map(Operation::leftoverType),
            OnlineLeftovers.TYPES.stream())
        .distinct()
        .toList();
  }
}
