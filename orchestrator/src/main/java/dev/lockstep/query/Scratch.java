package dev.lockstep.query;

import dev.lockstep.fleet.Book;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * A shelf on disk for one pass over a long journal, so that memory stays bounded. It is deleted
 * when closed.
 */
public final class Scratch implements AutoCloseable {
  private static final int ENTRIES_IN_MEMORY = 500;

  public final DiskShelf shelf;

  private final Path folder;
  private final Map<String, Book> books = new HashMap<>();
  private long entries;

  public Scratch() throws IOException {
    folder = Files.createTempDirectory("lockstep-");
    shelf = new DiskShelf(folder);
  }

  /** Call it once for each entry. */
  public Book book(String fleet) {
    if (++entries % ENTRIES_IN_MEMORY == 0) {
      save();
    }
    return books.computeIfAbsent(fleet, name -> new Book(name, shelf));
  }

  public void save() {
    books.values().stream().filter(Book::exists).forEach(Book::save);
    shelf.commit();
  }

  @Override
  public void close() throws IOException {
    shelf.close();
    org.apache.kafka.common.utils.Utils.delete(folder.toFile());
  }
}
