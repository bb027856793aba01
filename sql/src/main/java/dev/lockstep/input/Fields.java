package dev.lockstep.input;

/** The refusals of a request's fields. None quotes a value, which may hold a password. */
public final class Fields {
  private Fields() {}

  public static Refused unknown(String field) {
    return Refused.invalid("unknown field \"" + field + "\"");
  }

  public static Refused missing(String field) {
    return Refused.invalid("the body must be a JSON object with the field \"" + field + "\"");
  }

  public static Refused mustBe(String field, Class<?> type) {
    return Refused.invalid(
        "\""
            + field
            + "\" must be "
            + (type == String.class
                ? "a string of valid Unicode"
                : type == boolean.class || type == Boolean.class
                    ? "true or false"
                    : type == Long.class ? "a whole number" : "an array"));
  }
}
