package dev.lockstep.submission;

import com.fasterxml.jackson.annotation.JsonAnyGetter;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Fields;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Submit;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Values of {@link SubmitOption}s, as a request's body has them. They are checked when they become
 * a {@link Submit}.
 */
public final class SubmitOptions {
  private static final long REPLICA_TIMEOUT = Duration.ofSeconds(30).toMillis();

  /** With less time to retry, a saga might give up before it had waited as long as it may. */
  private static final long TIME_TO_GROW = Duration.ofMinutes(1).toMillis();

  @JsonAnyGetter @JsonAnySetter private final Map<String, Object> fields = new LinkedHashMap<>();

  /** None. */
  public SubmitOptions() {}

  /** A copy with one value more. Null, false and an empty list take the option out. */
  public SubmitOptions with(SubmitOption option, @Nullable Object value) {
    SubmitOptions copy = new SubmitOptions();
    copy.fields.putAll(fields);
    copy.fields.compute(
        option.field(),
        (field, before) ->
            value instanceof Duration time
                ? Durations.format(time)
                : Objects.equals(value, false) || Objects.equals(value, List.of()) ? null : value);
    return copy;
  }

  public boolean has(SubmitOption option) {
    return !fields.getOrDefault(option.field(), false).equals(false);
  }

  /** Whether they ask for a trial. */
  public boolean hasCanaries() {
    return has(SubmitOption.CANARY) || has(SubmitOption.CANARY_TENANTS);
  }

  /** A copy that asks for no trial. */
  public SubmitOptions withoutTrial() {
    return with(SubmitOption.CANARY, null)
        .with(SubmitOption.CANARY_TENANTS, null)
        .with(SubmitOption.UNDO, null);
  }

  /** The names and shares of the first wave. */
  public List<String> canaries() {
    Options options = withOnly(SubmitOption.CANARY, SubmitOption.CANARY_TENANTS);
    return Stream.concat(options.getCanary().stream(), options.getCanaryTenants().stream())
        .toList();
  }

  /** How many targets a saga may leave out. */
  public int mayLeaveOut() {
    return withOnly(SubmitOption.LEAVE_OUT_FAILED).getLeaveOutFailed();
  }

  /** 0 if there is no such limit. */
  public int tenantBatch() {
    return withOnly(SubmitOption.TENANT_BATCH).getTenantBatch();
  }

  private Options withOnly(SubmitOption... wanted) {
    SubmitOptions some = new SubmitOptions();
    for (SubmitOption option : wanted) {
      some = some.with(option, fields.get(option.field()));
    }
    return some.toSubmit(SubmitOption.Use.SUBMIT, "", "").getOptions();
  }

  /** By field. */
  public Map<String, Object> asMap() {
    return Collections.unmodifiableMap(fields);
  }

  /** Those of a submit that differ from their defaults. */
  public static SubmitOptions of(Submit submit) {
    Submit defaults = submit("", "", defaults().build());
    SubmitOptions options = new SubmitOptions();
    for (SubmitOption option : SubmitOption.values()) {
      Object value = stored(submit, option);
      if (value != null && !value.equals(stored(defaults, option))) {
        options =
            options.with(
                option,
                switch (option.form) {
                  case FLAG -> true;
                  case DURATION, POSITIVE_DURATION -> Duration.ofMillis((Long) value);
                  case MODE -> Texts.word((CommitMode) value);
                  case TIME -> Instant.ofEpochMilli((Long) value).toString();
                  case ID, TARGETS, COUNT, SCRIPT -> value;
                });
      }
    }
    return options;
  }

  /** The flags of the options in which two submits differ. */
  public static List<String> differences(Submit one, Submit other) {
    SubmitOptions own = of(one);
    SubmitOptions others = of(other);
    return Stream.of(SubmitOption.values())
        .filter(
            option ->
                !Objects.equals(own.fields.get(option.field()), others.fields.get(option.field())))
        .map(SubmitOption::flag)
        .sorted()
        .toList();
  }

  /**
   * Any producer can send a submit, so its durations and counts are checked where it is planned.
   */
  static void requireRanges(Submit submit) {
    for (SubmitOption option : SubmitOption.values()) {
      if (stored(submit, option) instanceof Integer count && (count < 0 || count > most(option))) {
        throw outOfRange(option);
      }
      long least = option.form == SubmitOption.Form.POSITIVE_DURATION ? 1 : 0;
      if (option.form.isDuration()
          && stored(submit, option) instanceof Long millis
          && (millis < least || millis > Limits.DURATION.toMillis())) {
        throw Refused.invalid(
            "the "
                + (option == SubmitOption.RETRY_FOR
                    ? "time to retry for"
                    : Texts.word(option).replace('-', ' '))
                + " must be between "
                + least
                + "ms and "
                + Durations.format(Limits.DURATION));
      }
    }
  }

  public static Options.Builder defaults() {
    return Options.newBuilder();
  }

  /** A submit with no further wishes. */
  public static Submit submit(String id, String sql, Options options) {
    return Submit.newBuilder().setId(id).setSql(sql).setOptions(options).build();
  }

  /** Refuses a field that the request does not take, because ignoring an option could do harm. */
  public Submit toSubmit(SubmitOption.Use use, String id, String sql) {
    Submit submit = submit(id, sql, defaults().build());
    Options options = submit.getOptions();
    Map<String, Object> unread = new LinkedHashMap<>(fields);
    for (SubmitOption option : SubmitOption.values()) {
      Object given = option.appliesTo(use) ? unread.remove(option.field()) : null;
      Object value = given == null ? null : read(option, given);
      if (option == SubmitOption.AWAIT_REPLICAS) {
        options.setAwaitReplicas(has(option) ? REPLICA_TIMEOUT : 0);
      } else if (option == SubmitOption.REPLICA_TIMEOUT && value != null) {
        if (!has(SubmitOption.AWAIT_REPLICAS)) {
          throw Refused.invalid("--replica-timeout goes with --await-replicas");
        }
        options.setAwaitReplicas(Math.max(1, (Long) value));
      } else if (value != null) {
        holder(submit, option.field()).put(option.field(), value);
      }
    }
    unread.keySet().stream()
        .findFirst()
        .ifPresent(
            field -> {
              throw Fields.unknown(field);
            });
    options.setGrowingWaits(
        !has(SubmitOption.LOCK_TIMEOUT) && options.getRetryFor() >= TIME_TO_GROW);
    return submit;
  }

  private static @Nullable Object stored(Submit submit, SubmitOption option) {
    String field =
        (option == SubmitOption.REPLICA_TIMEOUT ? SubmitOption.AWAIT_REPLICAS : option).field();
    return holder(submit, field).get(field);
  }

  private static SpecificRecordBase holder(Submit submit, String field) {
    return submit.hasField(field) ? submit : submit.getOptions();
  }

  private static Object read(SubmitOption option, Object given) {
    String field = option.field();
    return switch (option.form) {
      case FLAG -> as(Boolean.class, given, field);
      case DURATION, POSITIVE_DURATION -> Durations.parse(field, text(given, field)).toMillis();
      case MODE -> Texts.constant(List.of(CommitMode.values()), field, text(given, field));
      case ID, SCRIPT -> text(given, field);
      case TIME -> time(text(given, field));
      case COUNT -> count(option, given);
      case TARGETS ->
          ((List<?>) as(List.class, given, field))
              .stream().map(node -> text(node, field)).distinct().sorted().toList();
    };
  }

  private static int count(SubmitOption option, Object given) {
    int least = option == SubmitOption.TENANT_BATCH ? 1 : 0;
    if (!(given instanceof Integer count) || count < least) {
      throw outOfRange(option);
    }
    return count;
  }

  private static Refused outOfRange(SubmitOption option) {
    return Refused.invalid(
        option.flag()
            + " is a whole number from "
            + (option == SubmitOption.TENANT_BATCH ? 1 : 0)
            + " to "
            + most(option));
  }

  private static int most(SubmitOption option) {
    return option == SubmitOption.TENANT_BATCH ? Limits.TENANT_BATCH : Limits.LEFT_OUT;
  }

  private static String text(Object given, String field) {
    return as(String.class, given, field);
  }

  private static <T> T as(Class<T> type, Object given, String field) {
    if (!type.isInstance(given)) {
      throw Fields.mustBe(field, type);
    }
    return type.cast(given);
  }

  private static long time(String text) {
    String iso =
        text.strip()
            .toUpperCase(Locale.ROOT)
            .replaceFirst(" ", "T")
            .replaceFirst(" ?UTC$", "Z")
            .replace(" ", "")
            .replaceFirst("([+-]\\d\\d)(\\d\\d)$", "$1:$2");
    try {
      return Math.max(1, OffsetDateTime.parse(iso).toInstant().toEpochMilli());
    } catch (DateTimeException | ArithmeticException e) {
      throw Refused.invalid(
          (iso.matches("[\\d-]{10}(T[\\d:.]+)?")
                  ? "the time has no zone"
                  : "the time cannot be read")
              + "; write it like 2030-01-31T02:00Z or 2030-01-31T03:00+01:00");
    }
  }
}
