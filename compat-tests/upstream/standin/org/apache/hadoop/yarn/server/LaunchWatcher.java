package org.apache.hadoop.yarn.server;

import static org.mockito.Mockito.doReturn;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.ContainerStateTransitionListener;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerImpl;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.container.ContainerState;

/**
 * Tells a test's state listeners of each real launch, which they would hear of inside a
 * NodeManager.
 */
final class LaunchWatcher extends Thread {
  private static final int POLL_MS = 100;

  private final List<ContainerStateTransitionListener> listeners;
  private final List<Daemon> nodes;
  private final Set<Long> reported = new HashSet<>();

  private LaunchWatcher(List<ContainerStateTransitionListener> listeners, List<Daemon> nodes) {
    this.listeners = listeners;
    this.nodes = nodes;
    setDaemon(true);
  }

  static LaunchWatcher startIfListenedTo(Configuration conf, List<Daemon> nodes) {
    List<ContainerStateTransitionListener> listeners =
        conf.getInstances(
            YarnConfiguration.NM_CONTAINER_STATE_TRANSITION_LISTENERS,
            ContainerStateTransitionListener.class);
    if (listeners.isEmpty()) {
      return null;
    }
    LaunchWatcher watcher = new LaunchWatcher(listeners, nodes);
    watcher.start();
    return watcher;
  }

  @Override
  public void run() {
    try {
      while (true) {
        sleep(POLL_MS);
        for (ProcessHandle process : ProcessHandle.current().descendants().toList()) {
          try {
            reportIfLaunched(process.pid());
          } catch (IOException gone) {
            continue;
          }
        }
      }
    } catch (InterruptedException stopped) {
      return;
    }
  }

  /** A container's first process is the one whose JVM_PID is its own pid. */
  private void reportIfLaunched(long pid) throws IOException {
    if (reported.contains(pid)) {
      return;
    }
    Map<String, String> env = new HashMap<>();
    for (String pair :
        Files.readString(Path.of("/proc/" + pid + "/environ"), StandardCharsets.ISO_8859_1)
            .split("\0")) {
      String[] parts = pair.split("=", 2);
      env.put(parts[0], parts[parts.length - 1]);
    }
    if (!String.valueOf(pid).equals(env.get("JVM_PID"))
        || !running(env.get("NM_HTTP_PORT"), env.get("CONTAINER_ID"))) {
      return;
    }
    reported.add(pid);
    ContainerImpl container = Insides.strict(ContainerImpl.class);
    doReturn(ContainerId.fromString(env.get("CONTAINER_ID"))).when(container).getContainerId();
    listeners.forEach(
        l -> l.postTransition(container, ContainerState.SCHEDULED, ContainerState.RUNNING, null));
  }

  private boolean running(String port, String container) throws IOException {
    for (Daemon node : nodes) {
      String address = node.conf().get(YarnConfiguration.NM_WEBAPP_ADDRESS);
      if (address.endsWith(":" + port)) {
        URLConnection get =
            URI.create("http://" + address + "/ws/v1/node/containers/" + container)
                .toURL()
                .openConnection();
        get.setRequestProperty("Accept", "application/json");
        return new ObjectMapper()
            .readTree(get.getInputStream())
            .at("/container/state")
            .asText()
            .equals("RUNNING");
      }
    }
    return false;
  }
}
