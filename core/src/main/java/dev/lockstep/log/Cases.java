package dev.lockstep.log;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.Schema;

/**
 * Hands a value of an Avro union to the handler's method {@code on} for its type. Java 17 cannot
 * switch on a type, and Avro's classes cannot be sealed. With this, a handler that forgets a case
 * does not compile, and a union that has gained one fails every test that loads its handler.
 */
public final class Cases<H> {
  private final Map<Class<?>, Method> methods;

  public Cases(Schema union, Class<H> handler) {
    methods =
        Stream.of(handler.getMethods())
            .filter(method -> method.getName().equals("on"))
            .collect(
                Collectors.toUnmodifiableMap(
                    method -> method.getParameterTypes()[0], method -> method));
    Set<String> unhandled =
        union.getTypes().stream()
            .map(Schema::getFullName)
            .collect(Collectors.toCollection(TreeSet::new));
    methods.keySet().forEach(type -> unhandled.remove(type.getName()));
    if (!unhandled.isEmpty()) {
      throw new IllegalStateException(handler.getSimpleName() + " has no case for " + unhandled);
    }
  }

  public void dispatch(Object value, H handler) {
    try {
      requireNonNull(methods.get(value.getClass())).invoke(handler, value);
    } catch (ReflectiveOperationException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException failure
          ? failure
          : new IllegalStateException(e);
    }
  }
}
