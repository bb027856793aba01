package dev.lockstep.output;

import java.util.HashMap;
import java.util.Map;

/**
 * Progress on standard error: redrawn in place on a terminal, and as plain lines, each once, in a
 * pipe.
 */
public final class Meter {
  private static final int BAR = 30;

  public final boolean live;

  private final Output output;
  private final Map<String, String> told = new HashMap<>();
  private long linesDrawn;

  public Meter(Output output) {
    this.output = output;
    live = output.isLive();
  }

  public void bar(long done, long total, String label) {
    String count = done + "/" + total + " " + label;
    int filled = (int) (BAR * Math.min(done, total) / Math.max(1, total));
    if (live) {
      draw("[" + "#".repeat(filled) + "-".repeat(BAR - filled) + "] " + count + "\n");
    } else {
      tellIfNew("bar", count);
    }
  }

  public void tellIfNew(String subject, String line) {
    tellIfNew(subject, line, line);
  }

  /** Only a change of {@code gist} is news. */
  public void tellIfNew(String subject, String gist, String line) {
    if (!line.isEmpty() && !gist.equals(told.put(subject, gist))) {
      output.progress(line);
    }
  }

  public void draw(String lines) {
    String picture = Output.plain(lines);
    erase();
    // Wrapping is off while drawing, so that the number of lines to erase is known.
    output.draw("\033[?7l" + picture + "\033[?7h");
    linesDrawn = picture.lines().count();
  }

  public void erase() {
    if (linesDrawn > 0) {
      output.draw("\033[" + linesDrawn + "F\033[J");
    }
    linesDrawn = 0;
  }
}
