package dev.lockstep.connection;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketOption;
import java.util.Map;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;

/**
 * Sockets that probe an idle connection after seconds, where the system would wait two hours. That
 * keeps a firewall from forgetting a connection during a long statement, and finds out if it has.
 */
public final class KeepAliveSockets extends SocketFactory {
  private static final Map<SocketOption<Integer>, Integer> PROBING =
      Map.of(
          ExtendedSocketOptions.TCP_KEEPIDLE,
          10,
          ExtendedSocketOptions.TCP_KEEPINTERVAL,
          3,
          ExtendedSocketOptions.TCP_KEEPCOUNT,
          4);

  /** The driver makes it by reflection. */
  public KeepAliveSockets() {}

  @Override
  public Socket createSocket() throws IOException {
    return probing(new Socket());
  }

  @Override
  public Socket createSocket(String host, int port) throws IOException {
    return probing(new Socket(host, port));
  }

  @Override
  public Socket createSocket(InetAddress host, int port) throws IOException {
    return probing(new Socket(host, port));
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort)
      throws IOException {
    return probing(new Socket(host, port, local, localPort));
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort)
      throws IOException {
    return probing(new Socket(host, port, local, localPort));
  }

  private static Socket probing(Socket socket) throws IOException {
    for (Map.Entry<SocketOption<Integer>, Integer> option : PROBING.entrySet()) {
      if (socket.supportedOptions().contains(option.getKey())) {
        socket.setOption(option.getKey(), option.getValue());
      }
    }
    return socket;
  }
}
