package conformance;

import static conformance.Expect.await;
import static conformance.Expect.equal;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.UnRegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeAction;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/** A node that this program plays. Closing it unregisters it. */
final class FakeNode implements AutoCloseable {
  private final Cluster cluster;
  private final ResourceTracker rm;
  // Holding the port keeps the node's id from being that of a real server.
  private final ServerSocket port = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
  private final NodeId id = NodeId.newInstance("127.0.0.1", port.getLocalPort());
  private final Map<ContainerId, ContainerStatus> containers = new HashMap<>();
  private RegisterNodeManagerResponse registration;
  private String complaint = "";
  private int responseId;

  FakeNode(Cluster cluster) throws IOException {
    this.cluster = cluster;
    rm = cluster.tracker();
  }

  NodeId id() {
    return id;
  }

  RegisterNodeManagerResponse registration() {
    return registration;
  }

  RegisterNodeManagerResponse register(Resource size) throws Exception {
    registration =
        rm.registerNodeManager(
            RegisterNodeManagerRequest.newInstance(
                id,
                id.getPort(),
                size,
                YarnVersionInfo.getVersion(),
                List.of(),
                List.of(),
                null,
                size,
                null,
                status(0)));
    responseId = 0;
    return registration;
  }

  FakeNode join() throws Exception {
    equal(
        "the answer to registering", NodeAction.NORMAL, register(cluster.size(2)).getNodeAction());
    reach(NodeState.RUNNING);
    return this;
  }

  /** Sets what is wrong with the node; nothing makes it healthy. */
  void complain(String what) {
    complaint = what;
  }

  /** Sets what the heartbeats say about a container. */
  void report(ContainerId container, ContainerState state, String diagnostics, int exitStatus) {
    containers.put(
        container, ContainerStatus.newInstance(container, state, diagnostics, exitStatus));
  }

  void forget(ContainerId container) {
    containers.remove(container);
  }

  NodeHeartbeatResponse heartbeat(int withId) throws Exception {
    return rm.nodeHeartbeat(
        NodeHeartbeatRequest.newInstance(
            status(withId),
            registration.getContainerTokenMasterKey(),
            registration.getNMTokenMasterKey(),
            null));
  }

  NodeHeartbeatResponse heartbeat() throws Exception {
    NodeHeartbeatResponse response = heartbeat(responseId);
    responseId = response.getResponseId();
    return response;
  }

  /** Heartbeats until an answer holds the order. */
  NodeHeartbeatResponse awaitOrder(String what, Predicate<NodeHeartbeatResponse> order)
      throws Exception {
    return await(what, this::heartbeat, order);
  }

  /** Gets the master a container on this node, and reports it as running. */
  ContainerId host(Master master) throws Exception {
    master.askFor(reach(NodeState.RUNNING));
    await(
        "a grant on " + id,
        () -> {
          heartbeat();
          master.send(master.request());
          return master.unclaimedGrants();
        },
        count -> count > 0);
    Container container = master.nextGrant();
    equal("the grant's node", id, container.getNodeId());
    report(container.getId(), ContainerState.RUNNING, "", ContainerExitStatus.INVALID);
    heartbeat();
    return container.getId();
  }

  NodeReport reach(NodeState state) throws Exception {
    return await(
            id + " to be " + state,
            () ->
                cluster.nodes(state).stream()
                    .filter(node -> node.getNodeId().equals(id))
                    .findFirst(),
            Optional::isPresent)
        .orElseThrow();
  }

  private NodeStatus status(int withId) {
    ResourceUtilization idle = ResourceUtilization.newInstance(0, 0, 0);
    return NodeStatus.newInstance(
        id,
        withId,
        List.copyOf(containers.values()),
        List.of(),
        NodeHealthStatus.newInstance(complaint.isEmpty(), complaint, System.currentTimeMillis()),
        idle,
        idle,
        null);
  }

  @Override
  public void close() throws IOException, YarnException {
    try (port) {
      rm.unRegisterNodeManager(UnRegisterNodeManagerRequest.newInstance(id));
    }
  }
}
