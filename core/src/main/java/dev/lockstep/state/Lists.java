package dev.lockstep.state;

import java.util.AbstractList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the views need of the stored lists, which can have thousands of entries. */
final class Lists {
  private Lists() {}

  /** Read-only, and without a copy. */
  static <T, V> List<V> viewing(List<T> stored, Function<T, V> view) {
    return new AbstractList<>() {
      @Override
      public V get(int index) {
        return view.apply(stored.get(index));
      }

      @Override
      public int size() {
        return stored.size();
      }
    };
  }

  static <T> @Nullable T find(List<T> sorted, Function<T, String> nameOf, String name) {
    int low = 0;
    int high = sorted.size() - 1;
    while (low <= high) {
      int middle = (low + high) >>> 1;
      int order = nameOf.apply(sorted.get(middle)).compareTo(name);
      if (order == 0) {
        return sorted.get(middle);
      }
      if (order < 0) {
        low = middle + 1;
      } else {
        high = middle - 1;
      }
    }
    return null;
  }
}
