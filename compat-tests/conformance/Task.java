package conformance;

import static conformance.Expect.await;
import static conformance.Expect.awaitEqual;
import static conformance.Expect.equal;
import static conformance.Expect.only;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerStatusesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerStatusesResponse;
import org.apache.hadoop.yarn.api.protocolrecords.StartContainerRequest;
import org.apache.hadoop.yarn.api.protocolrecords.StartContainersRequest;
import org.apache.hadoop.yarn.api.protocolrecords.StartContainersResponse;
import org.apache.hadoop.yarn.api.protocolrecords.StopContainersRequest;
import org.apache.hadoop.yarn.api.protocolrecords.StopContainersResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ContainerSubState;
import org.apache.hadoop.yarn.api.records.Token;

/** A granted container, and the connection to its node. */
final class Task {
  /** The file through which a container's command tells how far it has come. */
  static final String LOG = ApplicationConstants.LOG_DIR_EXPANSION_VAR + "/progress";

  private final Cluster cluster;
  private final Container container;
  private final ContainerManagementProtocol nm;

  Task(Cluster cluster, Container container, Token nodeToken) {
    this.cluster = cluster;
    this.container = container;
    nm = connect(nodeToken);
  }

  /** Returns a launch context that runs the commands in one shell. */
  static ContainerLaunchContext launch(String... commands) {
    return ContainerLaunchContext.newInstance(
        Map.of(), Map.of(), List.of(String.join("; ", commands)), Map.of(), null, Map.of());
  }

  /** Returns the command that adds a word to {@link #LOG}. */
  static String note(String word) {
    return "echo -n " + word + ", >> " + LOG;
  }

  /** Returns a container's {@link #LOG} as its node serves it, or why it could not be read. */
  static String log(Cluster cluster, String nodeUrl, ContainerId id) {
    URI uri =
        URI.create(
            nodeUrl
                + "/ws/v1/node/containers/"
                + id
                + "/logs/progress?user.name="
                + cluster.user());
    try (InputStream body = uri.toURL().openStream()) {
      return new String(body.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException notYet) {
      return notYet.toString();
    }
  }

  Container container() {
    return container;
  }

  ContainerId id() {
    return container.getId();
  }

  ContainerManagementProtocol nm() {
    return nm;
  }

  InetSocketAddress nodeAddress() {
    return NetUtils.createSocketAddr(container.getNodeId().toString());
  }

  ContainerManagementProtocol connect(Token nodeToken) {
    return cluster.connect(ContainerManagementProtocol.class, nodeAddress(), nodeToken);
  }

  static StartContainersRequest startRequest(ContainerLaunchContext context, Token containerToken) {
    return StartContainersRequest.newInstance(
        List.of(StartContainerRequest.newInstance(context, containerToken)));
  }

  StartContainersResponse tryStart(ContainerLaunchContext context) throws Exception {
    return nm.startContainers(startRequest(context, container.getContainerToken()));
  }

  Task start(ContainerLaunchContext context) throws Exception {
    equal(
        "the started containers",
        List.of(id()),
        tryStart(context).getSuccessfullyStartedContainers());
    return this;
  }

  /** Starts the container on a command that notes "first" and stays, and waits until it runs. */
  Task idle() throws Exception {
    start(launch(note("first"), App.IDLE)).awaitNotes("first,");
    return this;
  }

  /** Waits until the container has noted these words, and its node calls it running. */
  void awaitNotes(String notes) throws Exception {
    awaitLog(notes);
    awaitEqual(
        "the container's sub-state",
        ContainerSubState.RUNNING,
        () -> status().getContainerSubState());
  }

  void awaitLog(String text) throws Exception {
    await(
        "the container to note " + text,
        () -> log(cluster, "http://" + container.getNodeHttpAddress(), id()),
        log -> log.contains(text));
  }

  /** Waits until the node calls the container complete, or has forgotten it. */
  void awaitEnd() throws Exception {
    await(
        "the container's end on its node",
        () -> tryStatus().getContainerStatuses(),
        statuses ->
            statuses.stream().allMatch(status -> status.getState() == ContainerState.COMPLETE));
  }

  GetContainerStatusesResponse tryStatus() throws Exception {
    return nm.getContainerStatuses(GetContainerStatusesRequest.newInstance(List.of(id())));
  }

  ContainerStatus status() throws Exception {
    return only("statuses", tryStatus().getContainerStatuses());
  }

  StopContainersResponse stop() throws Exception {
    return nm.stopContainers(StopContainersRequest.newInstance(List.of(id())));
  }
}
