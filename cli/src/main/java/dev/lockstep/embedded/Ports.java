package dev.lockstep.embedded;

import dev.lockstep.input.Problem;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Ports on this machine. */
public final class Ports {
  private static final Set<Integer> GIVEN = ConcurrentHashMap.newKeySet();

  private Ports() {}

  /**
   * A free loopback port, below the range from which outgoing connections could take it meanwhile.
   */
  public static int free() {
    for (int attempt = 0; attempt < 1000; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(15_000, 32_000);
      if (GIVEN.add(port) && problem(loopback(port)).isEmpty()) {
        return port;
      }
    }
    throw new Problem("cannot find a free port on 127.0.0.1");
  }

  @SuppressWarnings("AddressSelection") // The IPv4 address is the one that URLs and settings name.
  public static InetSocketAddress loopback(int port) {
    return new InetSocketAddress("127.0.0.1", port);
  }

  /** Why nothing can listen there, if so. */
  static Optional<String> problem(InetSocketAddress address) {
    // It does not listen, because a child process started meanwhile would inherit the listener.
    try (Socket socket = new Socket()) {
      socket.setReuseAddress(true);
      socket.bind(address);
      return Optional.empty();
    } catch (IOException e) {
      return Optional.of(Problem.rootMessage(e));
    }
  }
}
