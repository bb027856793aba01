package dev.lockstep.log;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Hands a value to the method {@code on} that takes its type. Java 17 cannot switch on a type, and
 * Avro's classes cannot be sealed. DispatchTest fails unless each type of a union has exactly one
 * such method.
 */
public final class Cases {
  private static final ClassValue<Map<Class<?>, Method>> METHODS =
      new ClassValue<>() {
        @Override
        protected Map<Class<?>, Method> computeValue(Class<?> handler) {
          Map<Class<?>, Method> methods = new HashMap<>();
          for (Method method : handler.getDeclaredMethods()) {
            if (method.getName().equals("on")) {
              method.setAccessible(true);
              methods.put(method.getParameterTypes()[0], method);
            }
          }
          return methods;
        }
      };

  private Cases() {}

  /** For handlers that return nothing, and throw no checked exception. */
  public static void dispatch(Object value, Object... handlers) {
    try {
      call(value, handlers);
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns what the method does, and throws what it throws. */
  public static @Nullable Object call(Object value, Object... handlers) throws Exception {
    for (Object handler : handlers) {
      Method method = METHODS.get(handler.getClass()).get(value.getClass());
      if (method != null) {
        try {
          return method.invoke(handler, value);
        } catch (InvocationTargetException e) {
          if (e.getCause() instanceof Error error) {
            throw error;
          }
          throw (Exception) requireNonNull(e.getCause());
        }
      }
    }
    throw new IllegalStateException("there is no case for " + value.getClass().getSimpleName());
  }
}
