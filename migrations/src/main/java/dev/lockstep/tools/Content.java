package dev.lockstep.tools;

import dev.lockstep.sql.ScriptText;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a migration holds. It is read when asked for, because an applied file need not be fit to
 * run.
 */
public interface Content {
  /** Of what is not SQL, or not at hand. */
  Content NONE =
      of(
          () -> {
            throw new IllegalStateException("it has no SQL");
          },
          () -> "");

  /** Throws {@link FilesRefused} for a directive that Lockstep cannot follow. */
  Body body();

  /** Empty if any content is taken for the applied one. */
  String checksum();

  /** Why its tool would not run it, or null. */
  default @Nullable String skipped() {
    return null;
  }

  default boolean runsAlways() {
    return false;
  }

  static Content of(Supplier<Body> body, Supplier<String> checksum) {
    return new Content() {
      @Override
      public Body body() {
        return body.get();
      }

      @Override
      public String checksum() {
        return checksum.get();
      }
    };
  }

  /** Whatever the text's line ends. */
  static String checksum(String text) {
    return ScriptText.digest(text.lines().collect(Collectors.joining("\n")));
  }
}
