package dev.lockstep.probe;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Texts;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Item;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says, object by object, which nodes differ from the majority of the members, and how. */
final class Differences {
  private static final int MOST_LISTED = 1000;
  private static final int EXCERPT = 160;
  private static final String ORDER = Ignored.COLUMN_ORDER;

  /** What major versions of PostgreSQL may print, or set up, differently. */
  private static final Set<String> UNPORTABLE =
      Set.of("definition", "default", "generated", "bounds", "using", "with check", "version");

  /** A node, or one of its tenants. */
  record Witness(String node, @Nullable String tenant, int major, boolean member) {}

  private record Key(String name, String kind) {}

  /** Nodes with one schema, kept as its changes from the first one's. */
  private record Alike(List<Witness> nodes, Map<Key, Optional<Item>> changes) {}

  private final Map<Key, Item> first = new HashMap<>();
  private final List<Alike> groups = new ArrayList<>();

  void add(List<Witness> nodes, List<Item> items) {
    Map<Key, Item> own = groups.isEmpty() ? first : new HashMap<>();
    items.forEach(item -> own.put(new Key(item.getName(), item.getKind()), item));
    Map<Key, Optional<Item>> changes = new HashMap<>();
    Stream.concat(first.keySet().stream(), own.keySet().stream())
        .filter(key -> !Objects.equals(first.get(key), own.get(key)))
        .forEach(key -> changes.put(key, Optional.ofNullable(own.get(key))));
    groups.add(new Alike(nodes, changes));
  }

  static void write(List<Differences> all, ObjectNode report) {
    List<ObjectNode> listed = all.stream().flatMap(each -> each.list().stream()).toList();
    Set<String> differing = new TreeSet<>();
    listed.stream()
        .filter(each -> !each.path("advisory").asBoolean())
        .forEach(each -> each.path("nodes").forEach(node -> differing.add(node.asText())));
    report.put("drift", !differing.isEmpty()).put("count", listed.size());
    differing.forEach(report.putArray("differing")::add);
    ArrayNode differences = report.putArray("differences");
    listed.stream().limit(MOST_LISTED).forEach(differences::add);
  }

  private List<ObjectNode> list() {
    List<ObjectNode> found =
        groups.stream()
            .flatMap(group -> group.changes().keySet().stream())
            .distinct()
            .sorted(Comparator.comparing(Key::name).thenComparing(Key::kind))
            .flatMap(this::compare)
            .toList();
    // What is missing or extra together with its table or schema says nothing new.
    Set<List<Object>> wholes =
        found.stream()
            .filter(each -> !each.has("facets"))
            .map(each -> signature(each, "object"))
            .collect(Collectors.toSet());
    List<ObjectNode> listed =
        found.stream().filter(each -> !wholes.contains(signature(each, "parent"))).toList();
    withdrawDependentMends(listed.subList(0, Math.min(listed.size(), MOST_LISTED)));
    return listed;
  }

  /**
   * A statement is not certain if it names something that its node lacks or has otherwise, and that
   * nothing mends.
   */
  private static void withdrawDependentMends(List<ObjectNode> differences) {
    Deque<ObjectNode> unmended =
        differences.stream()
            .filter(each -> !each.hasNonNull("mend"))
            .collect(Collectors.toCollection(ArrayDeque::new));
    while (!unmended.isEmpty()) {
      ObjectNode cause = unmended.remove();
      // No statement needs an index by name, and one that belongs to a constraint comes with it.
      if (cause.path("change").asText().equals("extra")
          || cause.path("kind").asText().equals("index")
          || cause.path("facets").findValuesAsText("name").equals(List.of(ORDER))) {
        continue;
      }
      String word =
          cause
              .path("object")
              .asText()
              .replaceFirst("\\(.*", "")
              .replaceFirst("^(?:(?:\"(?:[^\"]|\"\")*\"|[^.\"]*)\\.)*", "");
      Pattern named = Pattern.compile("(?<![\\w$])" + Pattern.quote(word) + "(?![\\w$])");
      boolean isAbsent =
          !cause.has("facets")
              || cause.path("kind").asText().matches("column|type|domain|function");
      for (ObjectNode each : differences) {
        if (isAbsent
            && each.hasNonNull("mend")
            && !each.path("change").asText().equals("extra")
            && named.matcher(each.path("mend").asText()).find()) {
          unmended.add(each.putNull("mend"));
        }
      }
    }
  }

  private static List<Object> signature(ObjectNode difference, String name) {
    return List.of(
        difference.path(name),
        difference.path("change"),
        difference.path("nodes"),
        difference.path("tenants"));
  }

  private Stream<ObjectNode> compare(Key key) {
    Map<Optional<Item>, List<Witness>> variants = new LinkedHashMap<>();
    for (Alike group : groups) {
      variants.computeIfAbsent(itemOf(group, key), item -> new ArrayList<>()).addAll(group.nodes());
    }
    Comparator<List<Witness>> byWeight =
        Comparator.<List<Witness>>comparingLong(
                nodes -> nodes.stream().filter(Witness::member).count())
            .thenComparingInt(List::size);
    Map.Entry<Optional<Item>, List<Witness>> most =
        Collections.max(variants.entrySet(), Map.Entry.comparingByValue(byWeight));
    variants.remove(most.getKey());
    return variants.entrySet().stream()
        .flatMap(
            variant ->
                describe(key, most.getKey(), variant.getKey())
                    .map(
                        difference -> {
                          variant.getValue().stream()
                              .map(Witness::node)
                              .distinct()
                              .sorted()
                              .forEach(difference.putArray("nodes")::add);
                          most.getValue().stream()
                              .map(Witness::node)
                              .distinct()
                              .sorted()
                              .forEach(difference.putArray("against")::add);
                          if (variant.getValue().get(0).tenant() != null) {
                            TenantGroups.list(
                                variant.getValue(),
                                difference
                                    .put("tenantCount", variant.getValue().size())
                                    .putArray("tenants"));
                          }
                          boolean acrossMajors =
                              Collections.disjoint(
                                  majors(variant.getValue()), majors(most.getValue()));
                          boolean cosmetic =
                              difference.has("facets")
                                  && (key.equals(new Key("public", "schema"))
                                      || portable(most.getKey().orElseThrow())
                                          .equals(portable(variant.getKey().orElseThrow())));
                          boolean tie = byWeight.compare(variant.getValue(), most.getValue()) == 0;
                          return difference
                              .put("tie", tie)
                              .put("advisory", acrossMajors && cosmetic)
                              .put(
                                  "mend",
                                  tie || acrossMajors || variant.getValue().get(0).tenant() != null
                                      ? null
                                      : mend(key, most.getValue(), variant.getValue()));
                        })
                    .stream());
  }

  /** Null unless it is the same for all the odd nodes, whatever else differs on each. */
  private @Nullable String mend(Key key, List<Witness> usual, List<Witness> odd) {
    Mends.Side majority = sides(usual).get(0);
    List<Optional<String>> mends =
        sides(odd).stream()
            .map(side -> Mends.of(majority, side, key.kind(), key.name()))
            .distinct()
            .toList();
    return mends.size() == 1 ? mends.get(0).orElse(null) : null;
  }

  /** The largest group comes first. */
  private List<Mends.Side> sides(List<Witness> witnesses) {
    return groups.stream()
        .filter(group -> witnesses.contains(group.nodes().get(0)))
        .sorted(Comparator.comparingInt(group -> -group.nodes().size()))
        .<Mends.Side>map(group -> (kind, name) -> itemOf(group, new Key(name, kind)))
        .toList();
  }

  private Optional<Item> itemOf(Alike group, Key key) {
    return group.changes().getOrDefault(key, Optional.ofNullable(first.get(key)));
  }

  private static Set<Integer> majors(List<Witness> witnesses) {
    return witnesses.stream().map(Witness::major).collect(Collectors.toSet());
  }

  private static Optional<ObjectNode> describe(Key key, Optional<Item> usual, Optional<Item> own) {
    ObjectNode difference =
        Reports.object()
            .put("kind", key.kind())
            .put("object", key.name())
            .put("parent", own.or(() -> usual).orElseThrow().getParent())
            .put("change", usual.isEmpty() ? "extra" : own.isEmpty() ? "missing" : "changed");
    if (usual.isEmpty() || own.isEmpty()) {
      return Optional.of(difference);
    }
    Map<String, String> expected = facets(usual.get());
    Map<String, String> found = facets(own.get());
    ArrayNode facets = difference.putArray("facets");
    Stream.concat(expected.keySet().stream(), found.keySet().stream())
        .distinct()
        .sorted()
        .filter(name -> !Objects.equals(expected.get(name), found.get(name)))
        // A missing or extra column is listed by itself.
        .filter(name -> !name.equals(ORDER) || columns(expected).equals(columns(found)))
        .forEach(
            name ->
                facets
                    .addObject()
                    .put("name", name)
                    .put("expected", excerpt(expected.get(name), found.get(name)))
                    .put("found", excerpt(found.get(name), expected.get(name))));
    return facets.isEmpty() ? Optional.empty() : Optional.of(difference);
  }

  /**
   * The facets as far as they read the same in every major version: a quoted body does, and so does
   * an index's head.
   */
  private static Map<String, String> portable(Item item) {
    Map<String, String> facets = facets(item);
    facets.replaceAll(
        (name, text) ->
            name.equals("grants")
                ? text.replaceAll("MAINTAIN\\*?, ", "")
                : !UNPORTABLE.contains(name) || text.matches("(?s).*\\nAS \\$\\w*\\$.*")
                    ? text
                    : text.startsWith("CREATE UNIQUE") ? "unique" : "");
    return facets;
  }

  private static Map<String, String> facets(Item item) {
    Map<String, String> facets = new HashMap<>(item.getFacets());
    facets.put("belongs to", item.getParent());
    return facets;
  }

  private static Set<String> columns(Map<String, String> facets) {
    return Set.copyOf(List.of(facets.getOrDefault(ORDER, "").split(", ", -1)));
  }

  /** Of a long text, the part where it first differs from the other. */
  private static @Nullable String excerpt(@Nullable String text, @Nullable String other) {
    if (text == null) {
      return null;
    }
    int differs =
        other == null || Math.max(text.length(), other.length()) <= EXCERPT
            ? 0
            : Arrays.mismatch(text.toCharArray(), other.toCharArray());
    int from = Math.max(0, text.lastIndexOf(' ', differs - EXCERPT / 4));
    from = differs - from > EXCERPT / 2 ? differs - EXCERPT / 4 : from;
    return (from > 0 ? "..." : "") + Texts.clip(text.substring(from), EXCERPT);
  }
}
