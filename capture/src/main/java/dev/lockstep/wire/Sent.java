package dev.lockstep.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.sql.Sql;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A statement that PostgreSQL has run, with what the client has learnt from it. */
public final class Sent {
  /** What has become of its work. */
  public enum Fate {
    COMMITTED,
    ROLLED_BACK,
    FAILED
  }

  private static final int MOST_VALUES = 10_000;

  public final ClientSession session;
  public final Sql sql;

  /** The comments above it that are meant for Lockstep, each with its line break. */
  public final String directives;

  List<Parameter> parameters = List.of();
  final ByteArrayOutputStream data = new ByteArrayOutputStream();
  final List<String> values = new ArrayList<>();
  Fate fate = Fate.ROLLED_BACK;
  int transaction;
  boolean inBlock;
  long rows;
  long count = -1;
  int countNumber = -1;
  boolean onlyVoid;
  String sqlstate = "";
  String error = "";
  @Nullable String obstacle;

  Sent(ClientSession session, Sql sql, String directives) {
    this.session = session;
    this.sql = sql;
    this.directives = directives;
  }

  /** Keeps a value that is not text as hexadecimal digits. */
  void addRow(WireMessage row, boolean binary) {
    rows++;
    for (int left = row.int16(); left > 0 && values.size() < MOST_VALUES; left--) {
      byte[] value = row.value();
      values.add(
          value == null ? "" : binary ? HexFormat.of().formatHex(value) : new String(value, UTF_8));
    }
  }

  public List<Parameter> parameters() {
    return parameters;
  }

  /** What a {@code COPY} has taken from the client. */
  public String data() {
    return data.toString(UTF_8);
  }

  public Fate fate() {
    return fate;
  }

  /** A number that the statements of one transaction share. */
  public int transaction() {
    return transaction;
  }

  /** Whether its transaction began with a {@code BEGIN}. */
  public boolean inBlock() {
    return inBlock;
  }

  /** How many rows it has returned. */
  public long rows() {
    return rows;
  }

  /** The first values of those rows. */
  public List<String> values() {
    return values;
  }

  /** Whether every column of its result has the type void. */
  public boolean onlyVoid() {
    return onlyVoid;
  }

  /** How many rows it has written, or -1 if PostgreSQL tells no such count. */
  public long count() {
    return count;
  }

  /** Its place among the statements of its run that have a count. */
  public int countNumber() {
    return countNumber;
  }

  /** Empty unless it has failed. */
  public String sqlstate() {
    return sqlstate;
  }

  public String error() {
    return error;
  }

  /** Why it cannot be written as text, if so. */
  public Optional<String> obstacle() {
    return Optional.ofNullable(obstacle);
  }
}
