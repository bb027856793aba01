package dev.lockstep.query;

import dev.lockstep.state.FleetView;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * A store on disk for one pass over a long journal, so that memory stays bounded. It is deleted
 * when closed.
 */
public final class ScratchStore implements AutoCloseable {
  private static final int ENTRIES_IN_MEMORY = 500;

  public final DiskStore store;

  private final Path folder;
  private final Map<String, FleetView> fleetViews = new HashMap<>();
  private long entries;

  public ScratchStore() throws IOException {
    folder = Files.createTempDirectory("lockstep-");
    store = new DiskStore(folder);
  }

  /** Call it once for each entry. */
  public FleetView fleetView(String fleet) {
    if (++entries % ENTRIES_IN_MEMORY == 0) {
      save();
    }
    return fleetViews.computeIfAbsent(fleet, name -> new FleetView(name, store));
  }

  public void save() {
    fleetViews.values().stream().filter(FleetView::exists).forEach(FleetView::save);
    store.commit();
  }

  @Override
  public void close() throws IOException {
    store.close();
    org.apache.kafka.common.utils.Utils.delete(folder.toFile());
  }
}
