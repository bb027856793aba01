package dev.lockstep.probe;

import dev.lockstep.document.DriftReport;
import dev.lockstep.document.DriftReport.Change;
import dev.lockstep.document.DriftReport.Difference;
import dev.lockstep.document.DriftReportDifferenceBuilder;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.NodeView;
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
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says, object by object, which nodes differ from the majority of the members, and how. */
final class Differences {
  static final int MOST_LISTED = 1000;
  private static final int EXCERPT = 160;
  private static final String ORDER = Ignored.COLUMN_ORDER;

  /** What major versions of PostgreSQL may print, or set up, differently. */
  private static final Set<String> UNPORTABLE =
      Set.of("definition", "default", "generated", "bounds", "using", "with check", "version");

  /** How much a witness has to say. */
  enum Voice {
    /** A tenant that sagas leave out. It rightly differs. */
    LEFT_OUT,
    /** It has never had the members' schema, for all that is known. */
    STRANGER,
    /** It was a member, and is paused or on its way back. */
    FORMER,
    MEMBER;

    static Voice of(NodeView node) {
      return node.isMember()
          ? MEMBER
          : node.wasMember() && node.standing() != Standing.DIVERGED && !node.join().getAdopt()
              ? FORMER
              : STRANGER;
    }
  }

  /** A node, or one of its tenants. */
  record Witness(String node, @Nullable String tenant, int major, Voice voice) {}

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

  List<Difference> list() {
    List<Difference> found =
        groups.stream()
            .flatMap(group -> group.changes().keySet().stream())
            .distinct()
            .sorted(Comparator.comparing(Key::name).thenComparing(Key::kind))
            .flatMap(this::compare)
            .toList();
    // What is missing or extra together with its table or schema says nothing new.
    Set<List<Object>> wholes =
        found.stream()
            .filter(each -> each.facets().isEmpty())
            .map(each -> signature(each, each.object()))
            .collect(Collectors.toSet());
    List<Difference> listed = new ArrayList<>(found);
    listed.removeIf(each -> wholes.contains(signature(each, each.parent())));
    withdrawDependentMends(listed.subList(0, Math.min(listed.size(), MOST_LISTED)));
    return listed;
  }

  /**
   * A statement is not certain if it names something that its node lacks or has otherwise, and that
   * nothing mends.
   */
  private static void withdrawDependentMends(List<Difference> differences) {
    Deque<Difference> unmended =
        differences.stream()
            .filter(each -> each.mend() == null)
            .collect(Collectors.toCollection(ArrayDeque::new));
    while (!unmended.isEmpty()) {
      Difference cause = unmended.remove();
      // No statement needs an index by name, and one that belongs to a constraint comes with it.
      if (cause.change() == Change.EXTRA
          || cause.kind().equals("index")
          || cause.facets().stream().map(DriftReport.Facet::name).toList().equals(List.of(ORDER))) {
        continue;
      }
      String word =
          cause
              .object()
              .replaceFirst("\\(.*", "")
              .replaceFirst("^(?:(?:\"(?:[^\"]|\"\")*\"|[^.\"]*)\\.)*", "");
      Pattern named = Pattern.compile("(?<![\\w$])" + Pattern.quote(word) + "(?![\\w$])");
      boolean isAbsent =
          cause.facets().isEmpty() || cause.kind().matches("column|type|domain|function");
      for (int i = 0; i < differences.size(); i++) {
        Difference each = differences.get(i);
        if (isAbsent
            && each.mend() != null
            && each.change() != Change.EXTRA
            && named.matcher(each.mend()).find()) {
          differences.set(i, each.withMend(null));
          unmended.add(each);
        }
      }
    }
  }

  private static List<Object> signature(Difference difference, String name) {
    return List.of(name, difference.change(), difference.nodes(), difference.tenants());
  }

  private Stream<Difference> compare(Key key) {
    Map<Optional<Item>, List<Witness>> variants = new LinkedHashMap<>();
    for (Alike group : groups) {
      variants.computeIfAbsent(itemOf(group, key), item -> new ArrayList<>()).addAll(group.nodes());
    }
    Comparator<List<Witness>> byWeight =
        Comparator.<List<Witness>>comparingLong(nodes -> count(nodes, Voice.MEMBER))
            .thenComparingLong(nodes -> count(nodes, Voice.FORMER))
            .thenComparingLong(nodes -> count(nodes, Voice.STRANGER))
            .thenComparingInt(List::size);
    Map.Entry<Optional<Item>, List<Witness>> most =
        Collections.max(variants.entrySet(), Map.Entry.comparingByValue(byWeight));
    variants.remove(most.getKey());
    return variants.entrySet().stream()
        .flatMap(
            variant ->
                describe(key, most, variant, isTie(variant.getValue(), most.getValue())).stream());
  }

  /** Pausing a node does not put it in the wrong. */
  private static boolean isTie(List<Witness> odd, List<Witness> most) {
    return count(odd, Voice.STRANGER) > 0
        && count(odd, Voice.FORMER) >= count(most, Voice.FORMER)
        && (count(odd, Voice.MEMBER) < count(most, Voice.MEMBER)
            || count(odd, Voice.STRANGER) >= count(most, Voice.STRANGER));
  }

  static long count(List<Witness> witnesses, Voice least) {
    return witnesses.stream().filter(each -> each.voice().compareTo(least) >= 0).count();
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

  /** Empty if the two differ only in what is listed by itself. */
  private Optional<Difference> describe(
      Key key,
      Map.Entry<Optional<Item>, List<Witness>> most,
      Map.Entry<Optional<Item>, List<Witness>> odd,
      boolean tie) {
    Optional<Item> usual = most.getKey();
    Optional<Item> own = odd.getKey();
    Change change =
        usual.isEmpty() ? Change.EXTRA : own.isEmpty() ? Change.MISSING : Change.CHANGED;
    List<DriftReport.Facet> facets =
        change == Change.CHANGED
            ? differing(facets(usual.orElseThrow()), facets(own.orElseThrow()))
            : List.of();
    if (change == Change.CHANGED && facets.isEmpty()) {
      return Optional.empty();
    }
    boolean ofTenants = odd.getValue().get(0).tenant() != null;
    boolean acrossMajors = Collections.disjoint(majors(odd.getValue()), majors(most.getValue()));
    boolean cosmetic =
        change == Change.CHANGED
            && (key.equals(new Key("public", "schema"))
                || portable(usual.orElseThrow()).equals(portable(own.orElseThrow())));
    boolean leftOut = count(odd.getValue(), Voice.STRANGER) == 0;
    List<Witness> named =
        odd.getValue().stream().filter(each -> leftOut || each.voice() != Voice.LEFT_OUT).toList();
    Difference difference =
        DriftReportDifferenceBuilder.builder()
            .kind(key.kind())
            .object(key.name())
            .parent(own.or(() -> usual).orElseThrow().getParent())
            .change(change)
            .facets(facets)
            .nodes(nodes(named))
            .against(nodes(most.getValue()))
            .tenantCount(ofTenants ? named.size() : 0)
            .tenants(TenantGroups.first(named))
            .leftOut(leftOut)
            .summary("")
            .tie(tie)
            .advisory(acrossMajors && cosmetic)
            .mend(
                tie || acrossMajors || ofTenants
                    ? null
                    : mend(key, most.getValue(), odd.getValue()))
            .build();
    return Optional.of(difference.withSummary(DriftFindings.summary(difference)));
  }

  private static List<String> nodes(List<Witness> witnesses) {
    return witnesses.stream().map(Witness::node).distinct().sorted().toList();
  }

  private static List<DriftReport.Facet> differing(
      Map<String, String> expected, Map<String, String> found) {
    return Stream.concat(expected.keySet().stream(), found.keySet().stream())
        .distinct()
        .sorted()
        .filter(name -> !Objects.equals(expected.get(name), found.get(name)))
        // A missing or extra column is listed by itself.
        .filter(name -> !name.equals(ORDER) || columns(expected).equals(columns(found)))
        .map(
            name ->
                new DriftReport.Facet(
                    name,
                    excerpt(expected.get(name), found.get(name)),
                    excerpt(found.get(name), expected.get(name))))
        .toList();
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
