package dev.lockstep.capture;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.framework.Framework;
import dev.lockstep.framework.Frameworks;
import dev.lockstep.input.Problem;
import dev.lockstep.scratch.ScratchDatabase;
import dev.lockstep.scratch.ScriptPlayer;
import dev.lockstep.scratch.SourceNode;
import dev.lockstep.sql.ScriptText;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Gives the scratch database what the fleet has once every captured file is applied. */
final class StartingPoint {
  private final CaptureRequest request;
  private final CapturedFolder folder;
  private final ScratchDatabase scratch;
  private final List<String> warnings;

  StartingPoint(
      CaptureRequest request,
      CapturedFolder folder,
      ScratchDatabase scratch,
      List<String> warnings) {
    this.request = request;
    this.folder = folder;
    this.scratch = scratch;
    this.warnings = warnings;
  }

  TargetNames make() throws SQLException {
    TargetNames names = request.from() == null ? fromFiles() : fromNode(request.from());
    scratch.keepAsBase();
    return names;
  }

  private TargetNames fromFiles() throws SQLException {
    play(setup());
    if (request.tenant() != null) {
      try (Db db = scratch.connect()) {
        db.send("CREATE SCHEMA IF NOT EXISTS " + Db.name(request.tenant()));
      }
      scratch.setSearchPath(List.of(request.tenant(), "public"));
    }
    play(folder.files);
    return new TargetNames(request.tenant());
  }

  private TargetNames fromNode(NodeUrl url) throws SQLException {
    try (SourceNode node = new SourceNode(url, request.tenant())) {
      if (node.majorVersion() != scratch.majorVersion()) {
        warnings.add(
            "the node has PostgreSQL "
                + node.majorVersion()
                + " and the scratch server has "
                + scratch.majorVersion()
                + ", so the framework may have chosen other SQL than it would there; LOCKSTEP_PG_BIN chooses the scratch server");
      }
      if (node.tenant().isEmpty() && !node.tenants().isEmpty()) {
        warnings.add(
            "the node has tenants, and these files are for its shared schema; --tenant NAME captures for the tenants");
      }
      node.copySchema(scratch);
      List<CapturedFolder.File> lacked;
      try (Db db = scratch.connect()) {
        List<Framework> frameworks = Frameworks.in(db, request.historyTable());
        Set<String> tables = new HashSet<>(request.withRows());
        frameworks.forEach(framework -> tables.addAll(framework.tables()));
        node.copyRows(db, tables);
        lacked = folder.lackedBy(db, frameworks, node.appliedFiles());
      }
      play(setup());
      play(lacked);
      return new TargetNames(node.tenant().orElse(null));
    }
  }

  private List<CapturedFolder.File> setup() {
    return request.setup().stream().flatMap(path -> CapturedFolder.of(path).stream()).toList();
  }

  /** A shared file runs outside the tenant, as it does on a node. */
  private void play(List<CapturedFolder.File> files) throws SQLException {
    try (Db db = scratch.connect()) {
      for (CapturedFolder.File file : files) {
        if (request.tenant() != null && ScriptText.saysShared(file.body().sql())) {
          db.send("SET search_path = public");
        }
        file.play(db);
      }
    } catch (ScriptPlayer.Failed e) {
      throw lacks(e.sqlstate, request)
          ? new Problem(
              e.getMessage()
                  + "\nIf the folder does not make that, give --from a node that has it, or --setup a script that makes it.",
              e)
          : e;
    }
  }

  /** Whether an error is about a missing object that a node would have had. */
  static boolean lacks(String sqlstate, CaptureRequest request) {
    return request.from() == null && sqlstate.matches("42P01|42704|42883|3F000");
  }
}
