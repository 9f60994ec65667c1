package org.apache.hadoop.yarn.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.test.GenericTestUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * A ResourceManager or NodeManager process, with a conf folder made from a test's configuration.
 */
final class Daemon {
  /** The control: no daemon starts, so every test must fail. */
  static final boolean WITHHELD = Boolean.getBoolean("standin.control");

  // Below the harness's ports and the kernel's ephemeral ones.
  private static final AtomicInteger NEXT_PORT =
      new AtomicInteger(ThreadLocalRandom.current().nextInt(14_000, 18_000));
  private static final int STOP_TIMEOUT_SECONDS = 30;

  private final Path dir;
  private final Configuration conf;
  private Process process;

  private Daemon(Path dir, Configuration test) throws IOException {
    this.dir = dir;
    conf = new YarnConfiguration(test);
    // Both name test classes, which a daemon doesn't have.
    conf.unset(YarnConfiguration.NM_CONTAINER_STATE_TRANSITION_LISTENERS);
    conf.unset("net.topology.node.switch.mapping.impl");
    conf.set("hadoop.tmp.dir", dir.resolve("tmp").toString());
    Files.createDirectories(dir.resolve("conf"));
  }

  static Daemon resourceManager(Path dir, Configuration test) throws IOException {
    Daemon daemon = new Daemon(dir, test);
    for (String name : List.of("capacity-scheduler.xml", "resource-profiles.json")) {
      try (InputStream in = Daemon.class.getClassLoader().getResourceAsStream(name)) {
        Files.copy(in, dir.resolve("conf").resolve(name));
      }
    }
    daemon.start(commands().get("RM"));
    return daemon;
  }

  static Daemon nodeManager(Path dir, Configuration test, int index) throws IOException {
    Daemon daemon = new Daemon(dir, test);
    Configuration conf = daemon.conf;
    for (String key :
        List.of(
            YarnConfiguration.NM_ADDRESS,
            YarnConfiguration.NM_LOCALIZER_ADDRESS,
            YarnConfiguration.NM_WEBAPP_ADDRESS)) {
      conf.set(key, freeAddress());
    }
    conf.set(YarnConfiguration.NM_LOCAL_DIRS, dir.resolve("local").toString());
    conf.set(YarnConfiguration.NM_LOG_DIRS, dir.resolve("logs").toString());
    conf.setInt(
        YarnConfiguration.NM_PMEM_MB, YarnConfiguration.DEFAULT_YARN_MINICLUSTER_NM_PMEM_MB);
    conf.setInt(YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE, 100);
    conf.setInt(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 200);
    conf.set(
        YarnConfiguration.NM_ENV_WHITELIST,
        conf.get(YarnConfiguration.NM_ENV_WHITELIST) + ",JAVA_TOOL_OPTIONS");
    JsonNode kinds = commands().get("NMs");
    daemon.start(kinds.get(index % kinds.size()));
    return daemon;
  }

  static String freeAddress() {
    while (true) {
      try (ServerSocket probe =
          new ServerSocket(NEXT_PORT.getAndIncrement(), 1, InetAddress.getLoopbackAddress())) {
        return MiniYARNCluster.getHostname() + ":" + probe.getLocalPort();
      } catch (IOException taken) {
        continue;
      }
    }
  }

  /** Ends the daemons together, so that their waits overlap. */
  static void stop(List<Daemon> daemons) throws InterruptedException {
    List<Process> processes = daemons.stream().map(d -> d.process).filter(p -> p != null).toList();
    processes.forEach(Process::destroy);
    for (Process p : processes) {
      if (!p.waitFor(STOP_TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
        p.destroyForcibly().waitFor();
      }
    }
  }

  private static JsonNode commands() throws IOException {
    return new ObjectMapper().readTree(System.getProperty("standin.commands"));
  }

  Configuration conf() {
    return conf;
  }

  Path dir() {
    return dir;
  }

  /** Writes the settings that are not defaults, expanded, as one of the daemon's files. */
  void write(String name, Configuration settings) throws IOException {
    Configuration chosen = new Configuration(false);
    for (Map.Entry<String, String> entry : settings) {
      String[] sources = settings.getPropertySources(entry.getKey());
      if (sources == null || !sources[0].endsWith("-default.xml")) {
        chosen.set(entry.getKey(), settings.get(entry.getKey()));
      }
    }
    try (OutputStream out = Files.newOutputStream(dir.resolve("conf").resolve(name))) {
      chosen.writeXml(out);
    }
  }

  void requireAlive() {
    if (process != null && !process.isAlive()) {
      throw new IllegalStateException(
          "the daemon in " + dir + " exited with " + process.exitValue());
    }
  }

  void awaitListening(String key, int timeoutMs) throws InterruptedException, TimeoutException {
    GenericTestUtils.waitFor(
        () -> {
          requireAlive();
          try (Socket socket = new Socket()) {
            socket.connect(conf.getSocketAddr(key, null, 0));
            return true;
          } catch (IOException notYet) {
            return false;
          }
        },
        20,
        timeoutMs);
  }

  private void start(JsonNode command) throws IOException {
    // Each default file would otherwise undo what an earlier site file set.
    for (String name :
        List.of("core-site.xml", "hdfs-site.xml", "yarn-site.xml", "mapred-site.xml")) {
      write(name, conf);
    }
    List<String> args = new ArrayList<>();
    command.get("Args").forEach(arg -> args.add(arg.asText()));
    ProcessBuilder builder =
        new ProcessBuilder(args)
            .directory(dir.toFile())
            .redirectErrorStream(true)
            .redirectOutput(dir.resolve("daemon.log").toFile());
    for (JsonNode pair : command.get("Env")) {
      String[] parts =
          pair.asText().replace("{conf}", dir.resolve("conf").toString()).split("=", 2);
      builder.environment().put(parts[0], parts[1]);
    }
    if (!WITHHELD) {
      process = builder.start();
    }
  }
}
