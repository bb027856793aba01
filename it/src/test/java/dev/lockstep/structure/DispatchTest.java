package dev.lockstep.structure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Unchecked;
import dev.lockstep.node.Task;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The compiler does not check what {@code Cases} dispatches. */
class DispatchTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      Entry   | facts |                | state.FleetFacts state.NodeFacts state.QueueFacts state.SagaFacts state.BackfillFacts state.ScopeFacts state.MigrationFacts
      Entry   | input |                | fleet.FleetDecider
      Outcome | event |                | fleet.OutcomeRouter
      Command | order | Promise Revoke | node.Inbox$Arrival
      """)
  void eachTypeOfAUnionHasOneCase(String record, String field, String onlyStored, String handlers)
      throws Exception {
    Schema schema =
        ((Schema)
                Class.forName("dev.lockstep.schemas." + record)
                    .getMethod("getClassSchema")
                    .invoke(null))
            .getField(field)
            .schema();
    assertThat(
            Stream.concat(
                cases(handlers).map(method -> method.getParameterTypes()[0].getSimpleName()),
                Stream.ofNullable(onlyStored).flatMap(names -> Stream.of(names.split(" ")))))
        .containsExactlyInAnyOrderElementsOf(
            (schema.isUnion() ? schema : schema.getElementType())
                .getTypes().stream().map(Schema::getName).toList());
  }

  @Test
  void eachTaskHasOneCaseWhichReturnsItsResult() {
    assertThat(
            cases(
                    "worker.LogTasks tasks.NodeTasks tasks.LedgerTasks tasks.CleanupTasks tasks.TrialTasks")
                .map(
                    method ->
                        List.of(method.getParameterTypes()[0], method.getGenericReturnType())))
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(
                    Stream.of(Task.class.getPermittedSubclasses()),
                    Stream.of(Task.Background.class.getPermittedSubclasses()))
                .filter(Class::isRecord)
                .map(
                    task ->
                        List.of(
                            task,
                            ((ParameterizedType) task.getGenericInterfaces()[0])
                                .getActualTypeArguments()[0]))
                .toList());
  }

  private static Stream<Method> cases(String handlers) {
    return Stream.of(handlers.split(" "))
        .flatMap(
            name ->
                Stream.of(
                    Unchecked.get(() -> Class.forName("dev.lockstep." + name))
                        .getDeclaredMethods()))
        .filter(method -> method.getName().equals("on"));
  }
}
