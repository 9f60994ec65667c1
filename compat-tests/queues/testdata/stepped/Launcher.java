package stepped;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;

/**
 * Runs one stock ResourceManager after another in a warm JVM, each on the conf folder as it is at
 * the time. It takes one command a line on a loopback port, and answers "ok" or what is amiss.
 */
public final class Launcher {
  private SteppedResourceManager current;
  private long grants;

  /** Serves the first connection to the port that it prints. */
  public static void main(String[] args) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      System.out.println("commands on port " + server.getLocalPort() + ".");
      try (Socket socket = server.accept()) {
        socket.setTcpNoDelay(true);
        new Launcher().serve(socket);
      }
    }
    System.exit(0);
  }

  private void serve(Socket socket) throws Exception {
    var in =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
    var out = new PrintStream(socket.getOutputStream(), true, StandardCharsets.UTF_8);
    for (String command = in.readLine(); command != null; command = in.readLine()) {
      try {
        out.print(obey(command) + "\n");
      } catch (Exception e) {
        out.print(ExceptionUtils.getRootCauseMessage(e).replace('\n', ' ') + "\n");
      }
    }
  }

  private String obey(String command) throws Exception {
    switch (command) {
      case "start" -> {
        QueueMetrics.clearQueueMetrics();
        current = new SteppedResourceManager();
        current.init(SteppedResourceManager.withoutTimers(new YarnConfiguration()));
        current.start();
      }
      case "catch-up" -> current.catchUp();
      case "grants" -> {
        long before = grants;
        current.catchUp();
        grants = current.grants();
        return grants == before ? "ok" : "more";
      }
      case "preempt" -> {
        return current.preempt();
      }
      case "stop" -> current.stop();
      default -> throw new IllegalArgumentException("unknown command " + command);
    }
    return "ok";
  }
}
