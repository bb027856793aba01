package dev.lockstep.client;

import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Spec;

/** The flags that the table of {@link SubmitOption}s gives a command. */
@CommandLine.Command
public final class SagaOptions {
  private final Map<SubmitOption, OptionSpec> flags = new EnumMap<>(SubmitOption.class);

  /** {@code own} are those that the command declares itself. */
  public SagaOptions(SubmitOption.Use use, SubmitOption... own) {
    for (SubmitOption option : SubmitOption.values()) {
      if (option.appliesTo(use) && option.description != null && !List.of(own).contains(option)) {
        OptionSpec.Builder flag =
            OptionSpec.builder(option.flag())
                .description(option.description)
                .paramLabel(option.form.label);
        flags.put(
            option,
            (switch (option.form) {
                  case FLAG -> flag.type(boolean.class);
                  case DURATION, POSITIVE_DURATION -> flag.type(Duration.class);
                  case COUNT -> flag.type(Integer.class);
                  case TARGETS ->
                      flag.type(List.class).auxiliaryTypes(String.class).splitRegex("\\s*,\\s*");
                  case MODE, ID, TIME, SCRIPT -> flag.type(String.class);
                })
                .build());
      }
    }
  }

  @Spec
  void declare(CommandSpec mixin) {
    flags.values().forEach(mixin::addOption);
  }

  public SubmitOptions given() {
    SubmitOptions given = new SubmitOptions();
    for (Map.Entry<SubmitOption, OptionSpec> flag : flags.entrySet()) {
      given = given.with(flag.getKey(), flag.getValue().getValue());
    }
    return given;
  }

  public boolean has(SubmitOption option) {
    return given().has(option);
  }
}
