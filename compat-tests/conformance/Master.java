package conformance;

import static conformance.Expect.await;
import static conformance.Expect.awaitEqual;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest.AllocateRequestBuilder;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NMToken;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeUpdateType;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceRequest.ResourceRequestBuilder;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.api.records.UpdatedContainer;

/** An application's master. It keeps what its calls to allocate have brought. */
final class Master {
  private final Cluster cluster;
  private final App app;
  private final Token token;
  private final ApplicationMasterProtocol rm;
  private final Deque<Container> grants = new ArrayDeque<>();
  private final Deque<UpdatedContainer> updates = new ArrayDeque<>();
  private final Map<ContainerId, ContainerStatus> ended = new HashMap<>();
  private final Map<NodeId, Token> nodeTokens = new HashMap<>();
  private final List<NodeReport> nodeUpdates = new ArrayList<>();
  private RegisterApplicationMasterResponse registration;
  private int responseId;
  private int lastPriority;

  Master(Cluster cluster, App app, Token token) {
    this.cluster = cluster;
    this.app = app;
    this.token = token;
    rm = cluster.connect(ApplicationMasterProtocol.class, cluster.schedulerAddress(), token);
  }

  App app() {
    return app;
  }

  Token token() {
    return token;
  }

  ApplicationMasterProtocol rm() {
    return rm;
  }

  RegisterApplicationMasterResponse registration() {
    return registration;
  }

  Token nodeToken(NodeId node) {
    return nodeTokens.get(node);
  }

  Master register() throws Exception {
    registration =
        rm.registerApplicationMaster(
            RegisterApplicationMasterRequest.newInstance(
                "localhost", 1234, "http://localhost:1235/progress"));
    keep(registration.getNMTokensFromPreviousAttempts());
    return this;
  }

  /** Asks until the master is unregistered, as masters do. */
  void finish(FinalApplicationStatus status, String diagnostics) throws Exception {
    var request =
        FinishApplicationMasterRequest.newInstance(
            status, diagnostics, "http://localhost:1235/history");
    awaitEqual(
        "unregistering", true, () -> rm.finishApplicationMaster(request).getIsUnregistered());
  }

  /** Starts a request with the response id that is due. */
  AllocateRequestBuilder request() {
    return AllocateRequest.newBuilder().responseId(responseId);
  }

  AllocateResponse send(AllocateRequestBuilder request) throws Exception {
    AllocateResponse response = rm.allocate(request.build());
    responseId = response.getResponseId();
    grants.addAll(response.getAllocatedContainers());
    updates.addAll(response.getUpdatedContainers());
    nodeUpdates.addAll(response.getUpdatedNodes());
    response
        .getCompletedContainersStatuses()
        .forEach(status -> ended.put(status.getContainerId(), status));
    keep(response.getNMTokens());
    return response;
  }

  /** Starts an ask for one small container anywhere, at a priority of its own. */
  ResourceRequestBuilder anywhere() {
    return ResourceRequest.newBuilder()
        .priority(Priority.newInstance(++lastPriority))
        .resourceName(ResourceRequest.ANY)
        .capability(cluster.size(1))
        .numContainers(1);
  }

  AllocateResponse ask(ResourceRequestBuilder ask) throws Exception {
    return send(request().askList(List.of(ask.build())));
  }

  /** Asks for one small container on this node and no other. */
  void askFor(NodeReport node) throws Exception {
    Priority priority = Priority.newInstance(++lastPriority);
    send(
        request()
            .askList(
                List.of(
                    ResourceRequest.newInstance(
                        priority, node.getNodeId().getHost(), cluster.size(1), 1, true),
                    ResourceRequest.newInstance(
                        priority, node.getRackName(), cluster.size(1), 1, false),
                    ResourceRequest.newInstance(
                        priority, ResourceRequest.ANY, cluster.size(1), 1, false))));
  }

  Container nextGrant() throws Exception {
    return allocateUntil("a grant", grants::poll);
  }

  int unclaimedGrants() {
    return grants.size();
  }

  /** Returns a new container that has not been started. */
  Task task() throws Exception {
    ask(anywhere());
    return task(nextGrant());
  }

  Task task(Container container) {
    return new Task(cluster, container, nodeTokens.get(container.getNodeId()));
  }

  /** Returns a new container on this node. An ask can name only a host, which may have several. */
  Task taskOn(NodeId node) throws Exception {
    return await(
        "a grant on " + node,
        () -> {
          Task task = task();
          if (task.container().getNodeId().equals(node)) {
            return task;
          }
          send(request().releaseList(List.of(task.id())));
          return null;
        },
        Objects::nonNull);
  }

  /**
   * Waits until the RM has heard what the task's node now knows. No report tells that, but the
   * heartbeat that brings another container's end brings it too.
   */
  void awaitHeartbeat(Task task) throws Exception {
    endOf(taskOn(task.container().getNodeId()).start(Task.launch("true")).id());
  }

  UpdatedContainer nextUpdate() throws Exception {
    return allocateUntil("a container's update", updates::poll);
  }

  ContainerStatus endOf(ContainerId id) throws Exception {
    return allocateUntil("the end of " + id, () -> ended.get(id));
  }

  NodeReport nodeUpdate(NodeId node, NodeUpdateType type) throws Exception {
    return allocateUntil(
        type + " of " + node,
        () ->
            nodeUpdates.stream()
                .filter(
                    update -> update.getNodeId().equals(node) && update.getNodeUpdateType() == type)
                .findFirst()
                .orElse(null));
  }

  private <T> T allocateUntil(String what, Supplier<T> result) throws Exception {
    return await(
        what,
        () -> {
          send(request());
          return result.get();
        },
        Objects::nonNull);
  }

  private void keep(List<NMToken> tokens) {
    tokens.forEach(t -> nodeTokens.put(t.getNodeId(), t.getToken()));
  }
}
