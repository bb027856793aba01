package dev.lockstep.tools;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Scripts;
import dev.lockstep.tools.Folder.Entry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A tool that gives each migration a folder, with a script of a fixed name in it. */
abstract class FolderTool extends Tool {
  private final String script;

  FolderTool(String name, String script, Folder folder, Choices choices) {
    super(name, folder, choices);
    this.script = script;
  }

  final boolean isScript(Entry entry) {
    return entry.depth() == 2 && entry.name().equalsIgnoreCase(script);
  }

  @Override
  boolean take(Entry entry) {
    String called = entry.relative().getName(0).toString();
    return isScript(entry)
        ? add(entry, normal(called).orElseThrow(), called)
        : entry.depth() == 2
            && entry.name().equalsIgnoreCase("down.sql")
            && liesBesideScript(entry)
            && addDown(entry, normal(called).orElseThrow());
  }

  @Override
  public String rank(String version) {
    return version;
  }

  @Override
  boolean isMisnamed(Entry entry) {
    return super.isMisnamed(entry)
        || (entry.isSql()
            && entry.depth() > 1
            && !liesBesideScript(entry)
            && entry.relative().toString().matches("\\d.*"));
  }

  @Override
  boolean isNoteworthy(Entry entry) {
    return super.isNoteworthy(entry) || (entry.isCode() && entry.depth() == 2);
  }

  private boolean liesBesideScript(Entry entry) {
    Path parent = requireNonNull(entry.path().getParent());
    try (Stream<Path> siblings = Files.list(parent)) {
      return siblings.anyMatch(path -> script.equalsIgnoreCase(String.valueOf(path.getFileName())));
    } catch (IOException e) {
      throw new Problem("cannot read " + parent + ": " + Scripts.describe(e), e);
    }
  }
}
