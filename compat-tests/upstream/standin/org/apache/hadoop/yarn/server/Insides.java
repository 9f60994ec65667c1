package org.apache.hadoop.yarn.server;

import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.mock;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptReport;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;

/**
 * Answers the tests that reach into the daemons' objects, from what the real daemons say and write.
 * Any other method of these objects throws.
 */
final class Insides implements AutoCloseable {
  private final Configuration conf;
  private final Daemon rm;
  private final List<Daemon> nodes;
  private final YarnClient client = YarnClient.createYarnClient();
  private final ConcurrentMap<ApplicationId, RMApp> apps = new ConcurrentHashMap<>();
  private final ResourceManager resourceManager = strict(ResourceManager.class);

  Insides(Configuration conf, Daemon rm, List<Daemon> nodes) throws IOException {
    this.conf = new YarnConfiguration(conf);
    this.conf.setBoolean(YarnConfiguration.TIMELINE_SERVICE_ENABLED, false);
    this.rm = rm;
    this.nodes = nodes;
    client.init(this.conf);
    client.start();

    RMContext context = strict(RMContext.class);
    CapacityScheduler scheduler = scheduler(context);
    ConcurrentMap<?, ?> appsById = strict(ConcurrentMap.class);
    doAnswer(call -> apps.computeIfAbsent(call.getArgument(0), this::app))
        .when(appsById)
        .get(any());
    doReturn(appsById).when(context).getRMApps();
    doAnswer(call -> runningNodes()).when(context).getRMNodes();
    doReturn(scheduler).when(context).getScheduler();
    doReturn(scheduler).when(resourceManager).getResourceScheduler();
    doReturn(context).when(resourceManager).getRMContext();
    // Making a mock's class is slow, and some tests give their master only seconds to register.
    List.of(RMApp.class, RMAppAttempt.class, RMNode.class).forEach(Insides::strict);
  }

  static <T> T strict(Class<T> type) {
    return mock(
        type,
        call -> {
          throw new UnsupportedOperationException("the stand-in can't answer " + call.getMethod());
        });
  }

  ResourceManager resourceManager() {
    return resourceManager;
  }

  NodeManager nodeManager(int index) {
    NodeManager node = strict(NodeManager.class);
    doReturn(nodes.get(index).conf()).when(node).getConfig();
    return node;
  }

  ConcurrentMap<NodeId, RMNode> runningNodes() {
    ConcurrentMap<NodeId, RMNode> running = new ConcurrentHashMap<>();
    try {
      for (NodeReport report : client.getNodeReports(NodeState.RUNNING)) {
        running.put(report.getNodeId(), strict(RMNode.class));
      }
    } catch (IOException | YarnException e) {
      throw new IllegalStateException(e);
    }
    return running;
  }

  @Override
  public void close() {
    client.stop();
  }

  private CapacityScheduler scheduler(RMContext context) throws IOException {
    CapacityScheduler scheduler = strict(CapacityScheduler.class);
    long heartbeatMs =
        conf.getLong(
            YarnConfiguration.RM_NM_HEARTBEAT_INTERVAL_MS,
            YarnConfiguration.DEFAULT_RM_NM_HEARTBEAT_INTERVAL_MS);
    doAnswer(
            call -> { // A test that hands the scheduler a heartbeat gets real ones.
              Thread.sleep(2 * heartbeatMs);
              return null;
            })
        .when(scheduler)
        .handle(any());
    doReturn(context).when(scheduler).getRMContext();
    doAnswer(call -> new CapacitySchedulerConfiguration(new Configuration(false)))
        .when(scheduler)
        .getConfiguration();
    doAnswer(
            call -> {
              rm.write(YarnConfiguration.CS_CONFIGURATION_FILE, call.getArgument(0));
              return ClientRMProxy.createRMProxy(conf, ResourceManagerAdministrationProtocol.class)
                  .refreshQueues(RefreshQueuesRequest.newInstance());
            })
        .when(scheduler)
        .reinitialize(any(), any());
    return scheduler;
  }

  private RMApp app(ApplicationId id) {
    RMAppAttempt attempt = strict(RMAppAttempt.class);
    doAnswer(call -> attemptState(id)).when(attempt).getAppAttemptState();
    // Tests set the token's service and expect the change to hold.
    ConcurrentMap<ApplicationId, Token<?>> token = new ConcurrentHashMap<>();
    doAnswer(
            call -> {
              while (token.isEmpty()) {
                Token<?> found = masterToken(id);
                if (found != null) {
                  token.put(id, found);
                }
              }
              return token.get(id);
            })
        .when(attempt)
        .getAMRMToken();

    RMApp app = strict(RMApp.class);
    doReturn(attempt).when(app).getCurrentAppAttempt();
    doAnswer(
            call ->
                RMAppState.valueOf(
                    client.getApplicationReport(id).getYarnApplicationState().name()))
        .when(app)
        .getState();
    return app;
  }

  private ApplicationAttemptReport attemptReport(ApplicationId id)
      throws IOException, YarnException {
    List<ApplicationAttemptReport> attempts = client.getApplicationAttempts(id);
    return attempts.isEmpty() ? null : attempts.get(attempts.size() - 1);
  }

  private RMAppAttemptState attemptState(ApplicationId id)
      throws IOException, YarnException, InterruptedException {
    Thread.sleep(10); // Tests ask in a tight loop.
    ApplicationAttemptReport report = attemptReport(id);
    YarnApplicationAttemptState state =
        report == null ? YarnApplicationAttemptState.NEW : report.getYarnApplicationAttemptState();
    return RMAppAttemptState.valueOf(state.name());
  }

  /**
   * An unmanaged master's token is in its report, and a managed one's in its working folder once it
   * is launched.
   */
  private Token<?> masterToken(ApplicationId id)
      throws IOException, YarnException, InterruptedException {
    Thread.sleep(10);
    if (client.getApplicationReport(id).isUnmanagedApp()) {
      return client.getAMRMToken(id);
    }
    String folder =
        String.join(
            "/",
            "local/usercache",
            client.getApplicationReport(id).getUser(),
            "appcache",
            id.toString(),
            attemptReport(id).getAMContainerId().toString());
    for (Daemon node : nodes) {
      Path file = node.dir().resolve(folder).resolve("container_tokens");
      if (Files.exists(file) && Files.size(file) > 0) {
        return Credentials.readTokenStorageFile(file.toFile(), conf).getAllTokens().stream()
            .filter(token -> token.getKind().equals(AMRMTokenIdentifier.KIND_NAME))
            .findAny()
            .orElseThrow();
      }
    }
    return null;
  }
}
