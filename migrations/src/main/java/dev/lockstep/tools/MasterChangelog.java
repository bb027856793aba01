package dev.lockstep.tools;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.tools.Folder.Entry;
import java.io.File;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.constructor.SafeConstructor;
import org.yaml.snakeyaml.error.YAMLException;

/**
 * Liquibase's changelogs in XML, YAML or JSON, as far as they only include SQL files and define
 * properties.
 */
final class MasterChangelog {
  private static final String ROOT = "databaseChangeLog";

  private static final Pattern OPENING =
      Pattern.compile("(?m)<" + ROOT + "\\b|^[ \\t{]*\"?" + ROOT + "\"?\\s*:");

  private record Element(String name, Attributes attributes) {}

  /** By absolute path, so that a folder's files follow each other. */
  private final TreeMap<String, Entry> known = new TreeMap<>();

  private final List<Entry> changelogs;
  private final Choices choices;
  private final Map<String, String> properties;
  private final Set<Entry> included = new LinkedHashSet<>();

  MasterChangelog(
      List<Entry> scripts,
      List<Entry> changelogs,
      Choices choices,
      Map<String, String> properties) {
    Stream.concat(scripts.stream(), changelogs.stream())
        .forEach(entry -> known.put(absolute(entry).toString(), entry));
    this.changelogs = changelogs;
    this.choices = choices;
    this.properties = properties;
  }

  static boolean is(Entry entry) {
    return List.of("xml", "yml", "yaml", "json").contains(entry.extension())
        && OPENING.matcher(Folder.beginning(entry.path(), 32_000)).find();
  }

  /** The SQL files, in the order in which the one changelog that no other includes reaches them. */
  List<Entry> scripts() {
    List<Entry> masters = new ArrayList<>(changelogs);
    changelogs.forEach(
        changelog ->
            elements(changelog).forEach(element -> masters.removeAll(targets(changelog, element))));
    if (masters.size() != 1) {
      throw Refusals.of(
          "Lockstep cannot tell which is the master changelog; leave the others out with --skip",
          (masters.isEmpty() ? changelogs : masters)
              .stream().map(entry -> entry.path().toString()).toList());
    }
    follow(masters.get(0));
    return included.stream().filter(Entry::isSql).toList();
  }

  private void follow(Entry entry) {
    if (!included.add(entry) || entry.isSql()) {
      return;
    }
    for (Element element : elements(entry)) {
      Attributes attributes = element.attributes();
      if (element.name().equals("property")) {
        ChangeLog.define(attributes, choices, properties);
      } else if (element.name().matches("include(All)?")) {
        attributes.requireOnly("file|path|relativeToChangelogFile|errorIfMissing(OrEmpty)?");
        List<Entry> targets = targets(entry, element);
        if (targets.isEmpty()
            && attributes.flag("errorIfMissing", true)
            && attributes.flag("errorIfMissingOrEmpty", true)) {
          throw attributes.refused(
              "it includes "
                  + attributes.text("file")
                  + attributes.text("path")
                  + ", which is not in the given folders; give the folder that holds both");
        }
        targets.forEach(this::follow);
      } else {
        throw attributes.refused(
            "Lockstep reads only include, includeAll and property here, and not "
                + element.name()
                + "; write the change sets as formatted SQL");
      }
    }
  }

  /**
   * Liquibase's search path is not known, so a path is tried from the changelog's folder and from
   * each above it.
   */
  private List<Entry> targets(Entry changelog, Element element) {
    String written =
        element
            .attributes()
            .text(element.name().equals("include") ? "file" : "path")
            .replace('\\', '/')
            .replaceFirst("^(classpath\\*?:)?/*", "");
    List<Entry> found = List.of();
    Path base =
        element.name().startsWith("include") && written.indexOf('\0') < 0
            ? absolute(changelog).getParent()
            : null;
    while (base != null && found.isEmpty()) {
      String target = base.resolve(written).normalize().toString();
      String within = target + File.separator;
      found =
          Stream.concat(
                  Stream.ofNullable(known.get(target)),
                  known.subMap(within, within + Character.MAX_VALUE).values().stream())
              .filter(entry -> !entry.equals(changelog))
              .toList();
      base = element.attributes().flag("relativeToChangelogFile", false) ? null : base.getParent();
    }
    return found;
  }

  private static Path absolute(Entry entry) {
    return entry.path().toAbsolutePath().normalize();
  }

  private static List<Element> elements(Entry entry) {
    String text = Folder.text(entry.path());
    try {
      return entry.extension().equals("xml")
          ? ofXml(entry.path(), text)
          : ofYaml(entry.path(), text);
    } catch (XMLStreamException | YAMLException e) {
      throw new FilesRefused(
          entry.path(),
          null,
          "it is not valid "
              + entry.extension().toUpperCase(Locale.ROOT)
              + "; mend it, or leave it out with --skip");
    }
  }

  private static List<Element> ofXml(Path path, String text) throws XMLStreamException {
    XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    XMLStreamReader reader = factory.createXMLStreamReader(new StringReader(text.stripLeading()));
    List<Element> elements = new ArrayList<>();
    while (reader.hasNext()) {
      if (reader.next() == XMLStreamReader.START_ELEMENT) {
        Map<String, String> values = new HashMap<>();
        IntStream.range(0, reader.getAttributeCount())
            .forEach(i -> values.put(reader.getAttributeLocalName(i), reader.getAttributeValue(i)));
        Attributes attributes = new Attributes(path, values);
        if (reader.getLocalName().equals(ROOT)) {
          attributes.requireOnly("schemaLocation|logicalFilePath|objectQuotingStrategy");
        } else {
          elements.add(new Element(reader.getLocalName(), attributes));
        }
      }
    }
    return elements;
  }

  private static List<Element> ofYaml(Path path, String text) {
    JsonNode tree =
        new ObjectMapper()
            .valueToTree(
                new Yaml(new SafeConstructor(new LoaderOptions())).load(text.replace('\t', ' ')));
    List<Element> elements = new ArrayList<>();
    for (JsonNode item : tree.path(ROOT)) {
      for (Map.Entry<String, JsonNode> element : item.properties()) {
        Map<String, String> values = new HashMap<>();
        element
            .getValue()
            .properties()
            .forEach(field -> values.put(field.getKey(), field.getValue().asText()));
        if (!element.getKey().matches("logicalFilePath|objectQuotingStrategy")) {
          elements.add(new Element(element.getKey(), new Attributes(path, values)));
        }
      }
    }
    return elements;
  }
}
