package dev.lockstep.sql;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Objection;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * A statement's tokens, in eight bytes each. One INSERT can have millions, and as objects they
 * would take forty times the script's size.
 */
final class Tokens extends AbstractList<Token> {
  private static final int OFFSET_BITS = 24;
  private static final int LARGEST_OFFSET = (1 << OFFSET_BITS) - 1;
  private static final int LARGEST_DEPTH = (1 << 14) - 1;
  private static final int BLOCK = 1 << 12;
  private static final Token.Type[] TYPES = Token.Type.values();

  /** Only the first block grows, so a long statement is never copied. */
  private final List<long[]> blocks = new ArrayList<>(List.of(new long[16]));

  private int size;

  @SuppressWarnings("EnumOrdinal")
  @Override
  public boolean add(Token token) {
    if (token.end() > LARGEST_OFFSET) {
      throw new Refused(Objection.TOO_LARGE, null, Limits.SCRIPT_TOO_LARGE);
    }
    if (size / BLOCK == blocks.size()) {
      blocks.add(new long[BLOCK]);
    } else if (size == blocks.get(0).length) {
      blocks.set(0, Arrays.copyOf(blocks.get(0), 2 * size));
    }
    long kind = ((long) Math.min(token.depth(), LARGEST_DEPTH) << 2) | token.type().ordinal();
    blocks.get(size / BLOCK)[size % BLOCK] =
        (kind << (2 * OFFSET_BITS)) | ((long) token.start() << OFFSET_BITS) | token.end();
    size++;
    return true;
  }

  @Override
  public Token get(int index) {
    long packed = blocks.get(Objects.checkIndex(index, size) / BLOCK)[index % BLOCK];
    int kind = (int) (packed >>> (2 * OFFSET_BITS));
    return new Token(
        TYPES[kind & 3],
        (int) (packed >>> OFFSET_BITS) & LARGEST_OFFSET,
        (int) packed & LARGEST_OFFSET,
        kind >>> 2);
  }

  @Override
  public int size() {
    return size;
  }
}
