package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.tools.HistoryTable;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Refusals;
import dev.lockstep.tools.Tool;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes over the history that another tool has kept on the members, which must agree. */
public final class Import {
  private final Directory directory;
  private final Tool tool;
  private final boolean onlyNamed;
  private final boolean ofTenants;
  private final Map<String, Evidence> histories = new LinkedHashMap<>();

  /**
   * {@code schema} is that of {@code --schema}, and decides between several tables. With {@code
   * onlyNamed}, no other table will do than the one asked for.
   */
  public Import(
      Directory directory, ToolHistories found, @Nullable String schema, boolean onlyNamed) {
    this.directory = directory;
    this.onlyNamed = onlyNamed;
    ofTenants = found.areOfTenants();
    List<HistoryTable> all =
        found.members().stream().flatMap(member -> member.tables().stream()).toList();
    List<HistoryTable> tables =
        all.stream().anyMatch(HistoryTable::named)
            ? all.stream().filter(HistoryTable::named).toList()
            : all;
    tool =
        Stream.concat(Stream.of(directory.tool), directory.otherTools().stream())
            .filter(
                each ->
                    tables.stream()
                        .anyMatch(
                            table ->
                                Evidence.of(each, table)
                                    .filter(evidence -> evidence.concerns(directory))
                                    .isPresent()))
            .findFirst()
            .orElse(directory.tool);
    if (tables.stream().noneMatch(this::isCandidate)) {
      throw new Problem(
          "no member has the history table of "
              + tool.word()
              + "; name it with --history-table, or use --baseline");
    }
    List<String> problems = new ArrayList<>();
    for (ToolHistories.Member member : found.members()) {
      HistoryTable table = choose(member, schema);
      histories.put(member.name(), new Evidence(tool, table, tool.applied(table)));
      Stream.concat(
              Stream.ofNullable(table.problem())
                  .map(problem -> "cannot read " + table + ": " + problem),
              requireNonNull(histories.get(member.name())).applied().doubts.stream())
          .forEach(problem -> problems.add("node " + member.name() + " " + problem));
    }
    if (!problems.isEmpty()) {
      throw Refusals.of(
          "the old history cannot be imported; repair it with its own tool first, or use --baseline",
          problems);
    }
  }

  /**
   * The position of each file in the old tool's table, from 1, by name. Empty if the table is gone
   * or has no order, or if the members reached the same state in different orders.
   */
  public static Map<String, Integer> order(
      Directory directory, ToolHistories found, @Nullable String schema) {
    List<Evidence> tables =
        found.members().stream()
            .flatMap(member -> member.tables().stream())
            .flatMap(table -> Evidence.of(directory.tool, table).stream())
            .filter(evidence -> evidence.applied().inOrder && evidence.concerns(directory))
            .toList();
    boolean inSchema = tables.stream().anyMatch(each -> each.table().schema().equals(schema));
    List<List<String>> orders =
        tables.stream()
            .filter(each -> !inSchema || each.table().schema().equals(schema))
            .map(
                each ->
                    each.applied().versions.keySet().stream()
                        .filter(key -> !Role.REPEATABLE.hasKey(key))
                        .toList())
            .distinct()
            .toList();
    Map<String, Integer> byVersion = new HashMap<>();
    if (orders.size() == 1) {
      orders.get(0).forEach(version -> byVersion.put(version, byVersion.size() + 1));
    }
    return directory.files.stream()
        .collect(
            Collectors.toMap(
                MigrationFile::name,
                file -> byVersion.getOrDefault(file.role().key(file.version()), 0),
                Math::max));
  }

  /** Refuses to begin a history while some table says that files have run. */
  public static void requireNoneHasRun(Directory directory, ToolHistories found) {
    List<Tool> others = directory.otherTools();
    for (ToolHistories.Member member : found.members()) {
      for (HistoryTable table : member.tables()) {
        Optional<Evidence> evidence =
            Stream.concat(Stream.of(directory.tool), others.stream())
                .flatMap(tool -> Evidence.of(tool, table).stream())
                .findFirst();
        if (table.problem() != null
            && (directory.tool.owns(table)
                || others.stream().anyMatch(other -> other.owns(table)))) {
          throw new Problem(
              "node "
                  + member.name()
                  + " has the history table "
                  + table
                  + ", which cannot be read ("
                  + table.problem()
                  + "); mend that and use --import, or give --baseline none if it is another application's");
        }
        if (evidence.filter(each -> each.concerns(directory)).isPresent()) {
          throw new Problem(
              "node "
                  + member.name()
                  + " has a history table of "
                  + evidence.get().tool().word()
                  + ", "
                  + table
                  + ", so some of these files have run already; take it over with --import, or use --baseline. If it is another application's, give --baseline none");
        }
      }
    }
  }

  private boolean isCandidate(HistoryTable table) {
    return table.named() || (!onlyNamed && tool.owns(table));
  }

  /** A member that has none has applied nothing. */
  private HistoryTable choose(ToolHistories.Member member, @Nullable String schema) {
    List<HistoryTable> candidates = member.tables().stream().filter(this::isCandidate).toList();
    for (Predicate<HistoryTable> preferred :
        List.<Predicate<HistoryTable>>of(
            HistoryTable::named,
            table -> table.schema().equals(schema),
            table ->
                table.problem() != null
                    || new Evidence(tool, table, tool.applied(table)).concerns(directory),
            HistoryTable::current)) {
      candidates =
          candidates.stream().anyMatch(preferred)
              ? candidates.stream().filter(preferred).toList()
              : candidates;
    }
    if (candidates.size() > 1) {
      throw Refusals.of(
          "node "
              + member.name()
              + " has several history tables of "
              + tool.word()
              + "; choose one with --history-table",
          candidates.stream().map(HistoryTable::toString).toList());
    }
    return candidates.isEmpty()
        ? new HistoryTable("", "", true, false, Set.of(), List.of(), null)
        : candidates.get(0);
  }

  public String tableName() {
    return histories.values().iterator().next().table().name();
  }

  /**
   * The schema that the old tool ran the files in, if that is not where the nodes' own search paths
   * lead.
   */
  public Optional<String> schema() {
    List<HistoryTable> tables =
        histories.values().stream()
            .map(Evidence::table)
            .filter(table -> !table.name().isEmpty())
            .toList();
    if (tables.stream()
        .allMatch(
            table ->
                table.current()
                    || tool.keepsHistoryApart(table)
                    || (table.named() && !tool.runsBesideItsHistory()))) {
      return Optional.empty();
    }
    List<String> schemas = tables.stream().map(HistoryTable::schema).distinct().toList();
    if (schemas.size() > 1) {
      throw new Problem(
          "the members keep the history in different schemas, "
              + Texts.names(schemas)
              + "; put each node's own in its URL, as ?schema=NAME");
    }
    if (!tool.runsBesideItsHistory()) {
      throw new Problem(
          "the history table is "
              + tables.get(0)
              + ", and Lockstep cannot tell whether the files ran in that schema; give --schema "
              + schemas.get(0)
              + " if they did, and otherwise --history-table "
              + tables.get(0));
    }
    return Optional.of(schemas.get(0));
  }

  /**
   * The files that every member has applied. A repeatable one that has changed since is left to run
   * again.
   */
  public List<MigrationFile> agreed() {
    List<MigrationFile> candidates =
        Stream.concat(tool.files().stream().filter(file -> !file.content().runsAlways()), absent())
            .toList();
    List<String> disagreements =
        candidates.stream().flatMap(file -> disagreement(file).stream()).toList();
    if (!disagreements.isEmpty()) {
      throw Refusals.of(
          ofTenants
              ? "the tenants' histories disagree; bring them level with the old tool, or leave out those that are behind with lockstep tenant remove"
              : "the nodes' histories disagree; bring them level with the old tool, or pause the nodes that are behind",
          disagreements);
    }
    Map<Boolean, List<MigrationFile>> byMatch =
        candidates.stream()
            .filter(histories.values().iterator().next()::has)
            .collect(
                Collectors.partitioningBy(
                    file ->
                        histories.values().stream()
                            .map(history -> history.checksum(file))
                            .distinct()
                            .allMatch(
                                checksum ->
                                    checksum.isEmpty() || tool.isUnchanged(file, checksum))));
    List<String> edited =
        requireNonNull(byMatch.get(false)).stream()
            .filter(file -> file.role() != Role.REPEATABLE)
            .map(file -> file.path().toString())
            .toList();
    if (!edited.isEmpty()) {
      throw Refusals.of(
          "a file has been edited since Flyway applied it; restore it, run flyway repair, or use --baseline",
          edited);
    }
    return asOwn(requireNonNull(byMatch.get(true)));
  }

  /**
   * Applied versions that have no file. Without a record, one that turns up later would run again.
   * Of the baselines only the lowest counts, since members that began at different ones may be
   * level.
   */
  private Stream<MigrationFile> absent() {
    Set<String> present =
        tool.files().stream()
            .filter(file -> file.role() != Role.BASELINE)
            .map(file -> file.role().key(file.version()))
            .collect(Collectors.toSet());
    Optional<String> lowest =
        histories.values().stream().anyMatch(history -> history.applied().through == null)
            ? Optional.empty()
            : histories.values().stream()
                .map(history -> requireNonNull(history.applied().through))
                .min(Comparator.comparing(tool::rank));
    return Stream.concat(
            histories.values().stream()
                .flatMap(history -> history.applied().versions.keySet().stream()),
            lowest.stream())
        .distinct()
        .filter(
            version ->
                !present.contains(version)
                    && !version.isEmpty()
                    && !Role.REPEATABLE.hasKey(version)
                    && tool.normal(version).isPresent())
        .map(tool::absent)
        // Only members that began at a checkpoint have a row for it.
        .filter(
            absent ->
                histories.values().stream().allMatch(history -> history.has(absent))
                    || tool.files().stream()
                        .noneMatch(
                            file ->
                                file.role() == Role.BASELINE
                                    && file.version().equals(absent.version())));
  }

  private Optional<String> disagreement(MigrationFile file) {
    Map<String, List<String>> nodes = new TreeMap<>();
    histories.forEach(
        (node, history) -> {
          String checksum = history.checksum(file);
          nodes
              .computeIfAbsent(
                  !history.has(file)
                      ? "not applied"
                      : checksum.isEmpty() ? "applied" : "applied with checksum " + checksum,
                  same -> new ArrayList<>())
              .add(node);
        });
    // A baseline has no checksum, and agrees with any.
    boolean agree =
        nodes.size() == 1
            || (nodes.size() == 2
                && nodes.containsKey("applied")
                && !nodes.containsKey("not applied"));
    return agree || file.role() == Role.BASELINE
        ? Optional.empty()
        : Optional.of(
            file.name()
                + ": "
                + nodes.entrySet().stream()
                    .map(state -> state.getKey() + " on " + String.join(", ", state.getValue()))
                    .collect(Collectors.joining("; ")));
  }

  /** The table may be another tool's than the files show, as when they are only numbered. */
  private List<MigrationFile> asOwn(List<MigrationFile> files) {
    if (tool.name().equals(directory.tool.name())) {
      return files;
    }
    Map<String, MigrationFile> own =
        directory.files.stream()
            .collect(Collectors.toMap(MigrationFile::name, file -> file, (first, second) -> first));
    if (!tool.files().stream().map(MigrationFile::name).allMatch(own::containsKey)
        || tool.files().size() != own.size()) {
      throw new Problem(
          "the history table is "
              + tool.name()
              + "'s, which reads the folder in another way than "
              + directory.tool.name()
              + "; give --format "
              + tool.name()
              + ", or use --baseline");
    }
    return files.stream()
        .flatMap(
            file ->
                Optional.ofNullable(own.get(file.name()))
                    .or(() -> directory.tool.normal(file.version()).map(directory.tool::absent))
                    .stream())
        .toList();
  }
}
