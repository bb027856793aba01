package dev.lockstep.http;

import dev.lockstep.input.Digests;
import dev.lockstep.input.Texts;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whoever has sent a request. The name is empty for a token that has none. {@code fleets} may have
 * {@link #EVERY_FLEET}.
 */
public record User(String name, Map<String, Set<Permission>> fleets) {
  public static final String EVERY_FLEET = "*";

  static final User UNNAMED = new User("", Map.of(EVERY_FLEET, Set.of(Permission.values())));
  static final User READER = new User("", Map.of(EVERY_FLEET, Set.of(Permission.READ)));

  /** A token is long and random, so a plain hash protects it. */
  public static String hash(String token) {
    return "sha256:" + Digests.of(token, 64);
  }

  public static String newToken() {
    byte[] random = new byte[24];
    new SecureRandom().nextBytes(random);
    return "lks_" + HexFormat.of().formatHex(random);
  }

  record Description(@Nullable String name, Map<String, List<Permission>> fleets) {}

  Description describe() {
    Map<String, List<Permission>> sorted = new TreeMap<>();
    fleets.forEach((fleet, held) -> sorted.put(fleet, held.stream().sorted().toList()));
    return new Description(name.isEmpty() ? null : name, sorted);
  }

  boolean may(Permission permission, String fleet) {
    return Stream.of(fleet, EVERY_FLEET)
        .flatMap(key -> fleets.getOrDefault(key, Set.of()).stream())
        .anyMatch(held -> held == permission || permission == Permission.READ);
  }

  void require(Permission permission, String fleet) {
    if (!may(permission, fleet)) {
      throw new Denied(
          403,
          name.isEmpty()
              ? "this token may only read"
              : "user "
                  + name
                  + " lacks the permission "
                  + Texts.word(permission)
                  + (fleet.equals(EVERY_FLEET) ? " for every fleet" : " in fleet " + fleet));
    }
  }
}
