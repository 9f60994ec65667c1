package org.apache.hadoop.yarn.server;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.v2.jobhistory.JHAdminConfig;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.CompositeService;
import org.apache.hadoop.test.GenericTestUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.applicationhistoryservice.ApplicationHistoryServer;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Stands ahead of Hadoop's class of this name on the classpath. It runs the ResourceManager and the
 * NodeManagers as separate processes, of whichever kind the Go test chose. History and timeline
 * servers stay in this JVM.
 */
@SuppressWarnings("checkstyle:AbbreviationAsWordInName")
public class MiniYARNCluster extends CompositeService {
  private static final int START_TIMEOUT_MS = 120_000;
  private static final List<String> RM_ADDRESSES =
      List.of(
          YarnConfiguration.RM_ADDRESS,
          YarnConfiguration.RM_ADMIN_ADDRESS,
          YarnConfiguration.RM_SCHEDULER_ADDRESS,
          YarnConfiguration.RM_RESOURCE_TRACKER_ADDRESS,
          YarnConfiguration.RM_WEBAPP_ADDRESS);
  private static final List<String> HISTORY_ADDRESSES =
      List.of(
          JHAdminConfig.MR_HISTORY_ADDRESS,
          JHAdminConfig.MR_HISTORY_WEBAPP_ADDRESS,
          JHAdminConfig.JHS_ADMIN_ADDRESS);

  private final Path dir;
  private final int nodeCount;
  private final List<Daemon> nodes = new ArrayList<>();
  private boolean wantsTimeline;
  private ApplicationHistoryServer timeline;
  private Daemon resourceManager;
  private Insides insides;
  private LaunchWatcher watcher;

  /** Each NodeManager gets one local and one log folder, however many the test asks for. */
  public MiniYARNCluster(
      String name, int rms, int nms, int localDirs, int logDirs, boolean withTimeline) {
    super(name);
    if (rms != 1) {
      throw new UnsupportedOperationException("the stand-in runs one ResourceManager");
    }
    DefaultMetricsSystem.setMiniClusterMode(true);
    nodeCount = nms;
    wantsTimeline = withTimeline;
    try {
      dir = Files.createTempDirectory(Path.of("").toAbsolutePath(), "cluster-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public MiniYARNCluster(String name, int rms, int nms, int localDirs, int logDirs) {
    this(name, rms, nms, localDirs, logDirs, false);
  }

  public MiniYARNCluster(String name, int nms, int localDirs, int logDirs) {
    this(name, 1, nms, localDirs, logDirs);
  }

  public static String getHostname() {
    return "localhost";
  }

  /** Tests build their clients from the very object passed in, so the addresses go into it. */
  @Override
  public void serviceInit(Configuration conf) throws Exception {
    ResourceUtils.resetResourceTypes(conf);
    conf.setBoolean(YarnConfiguration.IS_MINI_YARN_CLUSTER, true);
    conf.set(
        YarnConfiguration.FS_NODE_ATTRIBUTE_STORE_ROOT_DIR, dir.resolve("attributes").toString());
    conf.set(
        YarnConfiguration.FS_NODE_LABELS_STORE_ROOT_DIR, dir.resolve("labels").toUri().toString());
    for (String key : RM_ADDRESSES) {
      conf.set(key, Daemon.freeAddress());
    }
    // Left to choose its ports, MiniMRYarnCluster reads them before the history server has bound
    // them.
    conf.setBoolean(JHAdminConfig.MR_HISTORY_MINICLUSTER_FIXED_PORTS, true);
    for (String key : HISTORY_ADDRESSES) {
      conf.set(key, Daemon.freeAddress());
    }
    if (Daemon.WITHHELD) {
      conf.setInt(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, 1);
      conf.setInt(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 1);
      conf.setInt("ipc.client.connect.max.retries", 0);
    }
    wantsTimeline |= YarnConfiguration.timelineServiceEnabled(conf);
    if (wantsTimeline) {
      conf.set(YarnConfiguration.TIMELINE_SERVICE_ADDRESS, Daemon.freeAddress());
      conf.set(YarnConfiguration.TIMELINE_SERVICE_WEBAPP_ADDRESS, Daemon.freeAddress());
      conf.set(
          YarnConfiguration.TIMELINE_SERVICE_STORE,
          "org.apache.hadoop.yarn.server.timeline.MemoryTimelineStore");
    }
    super.serviceInit(conf instanceof YarnConfiguration ? conf : new YarnConfiguration(conf));
  }

  @Override
  protected void serviceStart() throws Exception {
    if (wantsTimeline) {
      timeline = new ApplicationHistoryServer();
      timeline.init(new YarnConfiguration(getConfig()));
      timeline.start();
    }
    resourceManager = Daemon.resourceManager(dir.resolve("rm"), getConfig());
    for (int i = 0; i < nodeCount; i++) {
      nodes.add(Daemon.nodeManager(dir.resolve("nm" + i), getConfig(), i));
    }
    insides = new Insides(getConfig(), resourceManager, nodes);
    watcher = LaunchWatcher.startIfListenedTo(getConfig(), nodes);
    super.serviceStart();
    if (!Daemon.WITHHELD) {
      resourceManager.awaitListening(YarnConfiguration.RM_ADDRESS, START_TIMEOUT_MS);
      if (!getServices().isEmpty()) { // the history server, which starts on a thread of its own
        resourceManager.awaitListening(JHAdminConfig.MR_HISTORY_ADDRESS, START_TIMEOUT_MS);
      }
      if (!waitForNodeManagersToConnect(START_TIMEOUT_MS)) {
        throw new IOException("the NodeManagers did not register; their logs are in " + dir);
      }
    }
  }

  @Override
  protected void serviceStop() throws Exception {
    if (watcher != null) {
      watcher.interrupt();
    }
    super.serviceStop();
    if (insides != null) {
      insides.close();
    }
    Daemon.stop(nodes);
    Daemon.stop(resourceManager == null ? List.of() : List.of(resourceManager));
    if (timeline != null) {
      timeline.stop();
    }
  }

  /** Reports whether every node is running before the time is up. */
  public boolean waitForNodeManagersToConnect(long timeoutMs) throws InterruptedException {
    try {
      GenericTestUtils.waitFor(
          () -> {
            nodes.forEach(Daemon::requireAlive);
            return insides.runningNodes().size() == nodeCount;
          },
          50,
          timeoutMs);
      return true;
    } catch (TimeoutException e) {
      return false;
    }
  }

  public File getTestWorkDir() {
    return dir.toFile();
  }

  public ApplicationHistoryServer getApplicationHistoryServer() {
    return timeline;
  }

  public ResourceManager getResourceManager() {
    return insides.resourceManager();
  }

  public NodeManager getNodeManager(int index) {
    return insides.nodeManager(index);
  }
}
