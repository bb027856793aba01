package dev.lockstep.flow;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.follow.Client;
import dev.lockstep.migrate.KeptTable;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.request.HistoryName;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The fleet's other histories of the same kind. They are read once, when they are first needed. */
final class OtherHistories {
  private final Client client;
  private final HistoryName own;
  private final List<String> names;
  private @Nullable Map<String, Map<String, Recorded>> records;

  OtherHistories(Client client, HistoryName own, HistoryReport history) {
    this.client = client;
    this.own = own;
    names = history.otherHistories();
  }

  /** A forgotten or misspelt --history would run a folder's files a second time. */
  void requireNoneHas(List<MigrationFile> due) {
    for (MigrationFile file : due) {
      for (Map.Entry<String, Map<String, Recorded>> other :
          file.isVersioned()
              ? all().entrySet()
              : Set.<Map.Entry<String, Map<String, Recorded>>>of()) {
        Recorded theirs = other.getValue().get(file.key());
        if (theirs != null
            && theirs.stands()
            && theirs.name().equals(file.name())
            && theirs.checksum().equals(file.content().checksum())) {
          throw new FilesRefused(
              file.path(),
              null,
              "history "
                  + other.getKey()
                  + " has applied this very file; give --history "
                  + other.getKey()
                  + ". If it is to run again for this history, give it another description");
        }
      }
    }
  }

  /** The name of the history that keeps a table. */
  Optional<String> keeperOf(Predicate<KeptTable.Place> table) {
    return all().entrySet().stream()
        .filter(other -> KeptTable.Place.remembered(other.getValue()).filter(table).isPresent())
        .map(Map.Entry::getKey)
        .findFirst();
  }

  private Map<String, Map<String, Recorded>> all() {
    if (records == null) {
      records =
          names.stream()
              .collect(
                  Collectors.toMap(
                      name -> name,
                      name ->
                          Recorded.all(client.api().history(HistoryName.of(own.shared(), name)))));
    }
    return records;
  }
}
