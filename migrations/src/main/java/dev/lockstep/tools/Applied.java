package dev.lockstep.tools;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a tool's history table says has run on one node. */
public final class Applied {
  /**
   * Versions, as {@link MigrationFile.Role#key} spells them. Each has the checksum that the tool
   * recorded, if Lockstep can compute it too.
   */
  public final Map<String, String> versions = new LinkedHashMap<>();

  /** Whether the table says in which order they ran, and {@link #versions} has it. */
  public boolean inOrder;

  /** Why the history cannot be taken as it is. */
  public final List<String> doubts = new ArrayList<>();

  /** A version that stands for itself and all below it. */
  public @Nullable String through;

  void add(String version) {
    versions.put(version, "");
  }

  void addUnfinished(String version) {
    doubts.add("has " + version + " as failed or unfinished");
  }
}
