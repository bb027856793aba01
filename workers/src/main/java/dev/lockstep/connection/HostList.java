package dev.lockstep.connection;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The servers that a URL lists, each with its port, as libpq reads them. */
record HostList(List<Host> all) {
  private static final Pattern WITH_PORT = Pattern.compile("(\\[.*]|[^:]*):(\\d+)");

  /** An IPv6 address has its brackets. The port is empty where none was given. */
  record Host(String name, String port) {
    /** As {@code .pgpass} has it. */
    String bareName() {
      return name.replaceAll("^\\[|]$", "");
    }

    String portOrDefault() {
      return port.isEmpty() ? "5432" : port;
    }

    @Override
    public String toString() {
      return port.isEmpty() ? name : name + ":" + port;
    }
  }

  /**
   * The parameters {@code host} and {@code port} outrank the URL's own; one port serves every host.
   */
  static HostList read(
      String authority, @Nullable String hostParameter, @Nullable String portParameter) {
    List<Host> written = split(authority);
    List<Host> named = hostParameter == null ? written : split(hostParameter);
    List<String> ports =
        portParameter != null
            ? List.of(portParameter.split(",", -1))
            : (named.stream().allMatch(host -> host.port().isEmpty()) ? written : named)
                .stream().map(Host::port).toList();
    if (ports.size() > 1 && ports.size() != named.size()) {
      throw new Problem(
          "the URL has " + Texts.count(named.size(), "host") + " and " + ports.size() + " ports");
    }
    return new HostList(
        IntStream.range(0, named.size())
            .mapToObj(i -> new Host(named.get(i).name(), ports.get(Math.min(i, ports.size() - 1))))
            .toList());
  }

  private static List<Host> split(String list) {
    return Stream.of(list.split(",", -1)).map(HostList::host).toList();
  }

  private static Host host(String text) {
    Matcher parts = WITH_PORT.matcher(text);
    String name = parts.matches() ? parts.group(1) : text;
    if (name.startsWith("/")) {
      throw new Problem("Unix sockets are not supported; give a host and port");
    }
    return new Host(
        name.isEmpty()
            ? "localhost"
            : name.contains(":") && !name.startsWith("[") ? "[" + name + "]" : name,
        parts.matches() ? parts.group(2) : "");
  }

  @Override
  public String toString() {
    return all.stream().map(Host::toString).collect(Collectors.joining(","));
  }
}
