package dev.lockstep.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A message of PostgreSQL's protocol, whose fields are read from left to right. */
final class WireMessage {
  /** The type of the messages before a session's start, which have none. */
  static final char UNTYPED = 0;

  private static final int MOST_BYTES = 256 << 20;

  final char type;
  private final ByteBuffer body;

  private WireMessage(char type, byte[] body) {
    this.type = type;
    this.body = ByteBuffer.wrap(body);
  }

  /** One that holds a single string. */
  static WireMessage of(char type, String text) {
    return new WireMessage(type, (text + '\0').getBytes(UTF_8));
  }

  static WireMessage read(DataInputStream in) throws IOException {
    return read(in, (char) in.readUnsignedByte());
  }

  static WireMessage read(DataInputStream in, char type) throws IOException {
    int length = in.readInt() - Integer.BYTES;
    if (length < 0 || length > MOST_BYTES) {
      throw new IOException("not a message of PostgreSQL's");
    }
    byte[] body = new byte[length];
    in.readFully(body);
    return new WireMessage(type, body);
  }

  void write(DataOutputStream out) throws IOException {
    if (type != UNTYPED) {
      out.write(type);
    }
    out.writeInt(body.capacity() + Integer.BYTES);
    out.write(body.array());
  }

  int size() {
    return body.capacity();
  }

  char letter() {
    return (char) body.get();
  }

  int int16() {
    return Short.toUnsignedInt(body.getShort());
  }

  int int32() {
    return body.getInt();
  }

  /** A count, and that many OIDs. */
  List<Integer> types() {
    return Stream.generate(this::int32).limit(int16()).toList();
  }

  String string() {
    int start = body.position();
    int end = start;
    while (body.get(end) != 0) {
      end++;
    }
    body.position(end + 1);
    return new String(body.array(), start, end - start, UTF_8);
  }

  /** A length, and that many bytes. It is null for SQL's NULL. */
  byte @Nullable [] value() {
    int length = int32();
    return length < 0 ? null : bytes(length);
  }

  byte[] bytes(int count) {
    byte[] bytes = new byte[count];
    body.get(bytes);
    return bytes;
  }
}
