package dev.lockstep.config;

import dev.lockstep.http.Permission;
import dev.lockstep.http.User;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the file of {@code --users}. */
public final class UsersFile {
  private UsersFile() {}

  /**
   * By the hashes of their tokens. A user may have several, so that one can be replaced without a
   * gap.
   */
  public static Map<String, User> read(Path file) {
    YamlFile yaml = new YamlFile(file);
    Map<String, User> users = new HashMap<>();
    Set<String> names = new HashSet<>();
    yaml.under("users")
        .forEach(
            (name, entry) -> {
              if (!names.add(yaml.at(entry, () -> requireName(name)).toLowerCase(Locale.ROOT))) {
                throw yaml.mistake(entry, "another user has this name, in other letter case");
              }
              Map<String, YamlFile.Value> keys = yaml.entries(entry, "token", "fleets");
              YamlFile.Value tokens = keys.get("token");
              YamlFile.Value fleets = keys.get("fleets");
              if (tokens == null || fleets == null) {
                throw yaml.mistake(
                    entry, "a user needs the keys token and fleets; lockstep token prints both");
              }
              User user = new User(name, permissions(yaml, fleets));
              for (String hash : yaml.texts(tokens)) {
                if (!hash.matches("(?i)sha256:[0-9a-f]{64}")) {
                  throw yaml.mistake(
                      tokens,
                      "expected the token's hash, as lockstep token prints it, and not the token");
                }
                if (users.put(hash.toLowerCase(Locale.ROOT), user) != null) {
                  throw yaml.mistake(tokens, "this token is given twice");
                }
              }
            });
    return users;
  }

  public static String requireName(String name) {
    if (!name.matches("[A-Za-z0-9][\\w.@-]{0,79}")) {
      throw new Problem(
          "a user's name has 1 to 80 letters, digits, '_', '.', '@' or '-', and starts with a letter or digit");
    }
    return name;
  }

  public static Permission permission(String word) {
    return Stream.of(Permission.values())
        .filter(permission -> permission.name().equalsIgnoreCase(word.strip()))
        .findFirst()
        .orElseThrow(() -> new Problem("the permissions are read, submit, approve and manage"));
  }

  private static Map<String, Set<Permission>> permissions(YamlFile yaml, YamlFile.Value fleets) {
    Map<String, Set<Permission>> held = new HashMap<>();
    yaml.entries(fleets)
        .forEach(
            (fleet, value) -> {
              List<String> words = yaml.texts(value);
              held.put(
                  fleet.equals(User.EVERY_FLEET)
                      ? fleet
                      : yaml.at(value, () -> Names.require("fleet", fleet)),
                  yaml.at(
                      value,
                      () -> words.stream().map(UsersFile::permission).collect(Collectors.toSet())));
            });
    return held;
  }
}
