package dev.lockstep.command.process;

import dev.lockstep.config.UsersFile;
import dev.lockstep.http.Permission;
import dev.lockstep.http.User;
import dev.lockstep.input.Names;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.terminal.Terminal;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code lockstep token}. */
@CommandLine.Command(
    name = "token",
    description =
        "Make a token for a user. Standard output is the entry for the file of server --users, and the token goes to standard error.",
    footer =
        "%nExample:%n  echo users: > users.yaml%n  lockstep token alice --allow shop=submit,approve --allow '*=read' >> users.yaml")
public final class TokenCommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  @Parameters(paramLabel = "NAME", description = "The user.")
  String name;

  @Option(
      names = "--allow",
      paramLabel = "[FLEET=]PERMISSION,...",
      defaultValue = "read",
      description =
          "Of read, submit, approve and manage. Without a fleet, in every fleet (${DEFAULT-VALUE}).")
  List<String> allowed;

  @Option(
      names = "--json",
      description = "Print the token, its hash and the entry as one JSON document.")
  boolean json;

  private record Made(String name, String token, String hash, String entry) {}

  @Override
  public Integer call() {
    Map<String, Set<Permission>> fleets = new TreeMap<>();
    for (String each : allowed) {
      String[] parts = (each.contains("=") ? each : User.EVERY_FLEET + "=" + each).split("=", 2);
      Stream.of(parts[1].split(",", -1))
          .map(UsersFile::permission)
          .forEach(
              fleets.computeIfAbsent(
                      parts[0].equals(User.EVERY_FLEET)
                          ? parts[0]
                          : Names.require("fleet", parts[0]),
                      fleet -> new TreeSet<>())
                  ::add);
    }
    String token = User.newToken();
    StringBuilder entry =
        new StringBuilder(
            "  \""
                + UsersFile.requireName(name)
                + "\":\n    token: "
                + User.hash(token)
                + "\n    fleets:\n");
    fleets.forEach(
        (fleet, held) ->
            entry.append(
                "      \"" + fleet + "\": " + held.stream().map(Texts::word).toList() + "\n"));
    Output output = new Terminal(spec, json);
    output.result(new Made(name, token, User.hash(token), entry.toString()), Made::entry);
    if (!json) {
      output.progress(
          "Give " + name + " this token, which is not shown again: LOCKSTEP_TOKEN=" + token);
    }
    return Exit.DONE;
  }
}
