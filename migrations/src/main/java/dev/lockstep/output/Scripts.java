package dev.lockstep.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads a script from a file or from standard input. */
public final class Scripts {
  private Scripts() {}

  public static String read(String file) {
    return read(Path.of(file), file.equals("-"), UTF_8);
  }

  /** The file may be inside a jar. */
  public static String read(Path file, Charset charset) {
    return read(file, false, charset);
  }

  private static String read(Path file, boolean standardInput, Charset charset) {
    try (InputStream in = standardInput ? System.in : Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(Limits.SCRIPT_BYTES + 1);
      if (bytes.length > Limits.SCRIPT_BYTES) {
        throw new Problem(Limits.SCRIPT_TOO_LARGE);
      }
      return decode(bytes, charset);
    } catch (IOException e) {
      throw new Problem(Secrets.mask("cannot read " + file + ": " + describe(e)), e);
    }
  }

  private static String decode(byte[] bytes, Charset charset) {
    ByteBuffer unread = ByteBuffer.wrap(bytes);
    try {
      return charset.newDecoder().decode(unread).toString();
    } catch (CharacterCodingException e) {
      int line = (int) new String(bytes, 0, unread.position() + 1, UTF_8).lines().count();
      throw new Stop(
          Exit.REFUSED, "the script is not " + charset + " text; save it as " + charset, line);
    }
  }

  /** The message of these exceptions is only the path. */
  public static String describe(IOException error) {
    if (error instanceof NoSuchFileException) {
      return "no such file";
    }
    if (error instanceof java.nio.file.FileAlreadyExistsException) {
      return "a file is in the way";
    }
    return error instanceof AccessDeniedException
        ? "permission denied"
        : Problem.rootMessage(error);
  }
}
