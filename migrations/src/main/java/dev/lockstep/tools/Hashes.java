package dev.lockstep.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.function.UnaryOperator;

/** The hashes by which other tools know their files. */
final class Hashes {
  private Hashes() {}

  static MessageDigest named(String algorithm) {
    try {
      return MessageDigest.getInstance(algorithm);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  static String hex(String algorithm, String text) {
    return HexFormat.of().formatHex(named(algorithm).digest(text.getBytes(UTF_8)));
  }

  /** The ways in which a file may have been saved when its tool hashed it. */
  static List<UnaryOperator<String>> savings() {
    UnaryOperator<String> unix = text -> Folder.withoutMark(text).replace("\r\n", "\n");
    return List.of(UnaryOperator.identity(), unix, text -> unix.apply(text).replace("\n", "\r\n"));
  }
}
