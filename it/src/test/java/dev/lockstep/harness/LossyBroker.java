package dev.lockstep.harness;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A broker behind a firewall that can drop everything. A connection that has lost a byte stays open
 * and silent for good, as when the firewall has forgotten it.
 */
public final class LossyBroker implements AutoCloseable {
  public final String address;
  private final Services services = new Services();
  private volatile boolean dropping;
  private final AtomicInteger silenced = new AtomicInteger();

  public LossyBroker() throws Exception {
    ServerSocket front = services.add(new ServerSocket(0, 50, InetAddress.getLoopbackAddress()));
    address = "127.0.0.1:" + front.getLocalPort();
    int port = Ports.free();
    Proxy.spawn(
        () -> {
          while (true) {
            Socket client = front.accept();
            Proxy.spawn(() -> link(client, port));
          }
        });
    services.add(
        new EmbeddedKafka(
            Ports.loopback(port),
            Cluster.folder(),
            Map.of("advertised.listeners", "PLAINTEXT://" + address)));
  }

  /** Returns how many connections it has silenced. */
  public int dropFor(Duration outage) throws InterruptedException {
    silenced.set(0);
    dropping = true;
    Thread.sleep(outage.toMillis());
    dropping = false;
    return silenced.get();
  }

  private void link(Socket client, int port) throws IOException {
    try (client;
        Socket broker = new Socket(InetAddress.getLoopbackAddress(), port)) {
      AtomicBoolean silent = new AtomicBoolean();
      Proxy.spawn(
          () -> {
            try (client) {
              relay(broker, client, silent);
            }
          });
      relay(client, broker, silent);
    }
  }

  private void relay(Socket from, Socket to, AtomicBoolean silent) throws IOException {
    to.setTcpNoDelay(true);
    byte[] buffer = new byte[1 << 16];
    for (int read = from.getInputStream().read(buffer);
        read >= 0;
        read = from.getInputStream().read(buffer)) {
      if (dropping && !silent.getAndSet(true)) {
        silenced.incrementAndGet();
      }
      to.getOutputStream().write(buffer, 0, silent.get() ? 0 : read);
    }
  }

  @Override
  public void close() {
    services.close();
  }
}
