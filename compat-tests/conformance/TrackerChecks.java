package conformance;

import static conformance.Expect.equal;
import static conformance.Expect.holds;
import static conformance.Expect.says;

import java.util.List;
import org.apache.hadoop.yarn.api.protocolrecords.SignalContainerRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.NodeUpdateType;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerResponse;
import org.apache.hadoop.yarn.server.api.records.NodeAction;

/**
 * A node's conversation with the ResourceManager. The fake node must get no other check's
 * containers.
 */
final class TrackerChecks extends Topic {
  @Check(alone = true)
  void registerHeartbeatAndLeave() throws Exception {
    FakeNode node = fakeNode();
    RegisterNodeManagerResponse registration = node.registration();
    equal(
        "the RM's identifier",
        unmanaged().id().getClusterTimestamp(),
        registration.getRMIdentifier());
    holds("the RM names its version", !registration.getRMVersion().isEmpty());
    holds(
        "both keys are given",
        registration.getContainerTokenMasterKey().getBytes().hasRemaining()
            && registration.getNMTokenMasterKey().getBytes().hasRemaining());
    equal("the node's size", cluster().size(2), node.reach(NodeState.RUNNING).getCapability());

    NodeHeartbeatResponse first = node.heartbeat();
    equal("the action", NodeAction.NORMAL, first.getNodeAction());
    equal("the response id", 1, first.getResponseId());
    holds("an interval is given", first.getNextHeartBeatInterval() > 0);
    equal("the response id of a repeat", 1, node.heartbeat(0).getResponseId());
    equal("the next response id", 2, node.heartbeat().getResponseId());

    node.close();
    node.reach(NodeState.SHUTDOWN);
    NodeHeartbeatResponse late = node.heartbeat();
    equal("the action after leaving", NodeAction.RESYNC, late.getNodeAction());
    says(late.getDiagnosticsMessage(), "Node not found");
  }

  @Check(alone = true)
  void nodeOutOfStepMustRegisterAgain() throws Exception {
    FakeNode node = fakeNode();
    NodeHeartbeatResponse response = node.heartbeat(99);
    equal("the action", NodeAction.RESYNC, response.getNodeAction());
    says(response.getDiagnosticsMessage(), "Too far behind");
    node.reach(NodeState.REBOOTED);
    equal("the response id after registering again", 1, node.join().heartbeat().getResponseId());
  }

  @Check(alone = true)
  void nodeThatIsTooSmallIsShutDown() throws Exception {
    RegisterNodeManagerResponse response =
        closeAfterwards(new FakeNode(cluster())).register(Resource.newInstance(0, 0));
    equal("the action", NodeAction.SHUTDOWN, response.getNodeAction());
    says(response.getDiagnosticsMessage(), "doesn't satisfy minimum allocations");
  }

  @Check(alone = true)
  void completionIsPassedOnAndAcknowledged() throws Exception {
    FakeNode node = fakeNode();
    Master master = master();
    ContainerId id = node.host(master);
    client()
        .signalToContainer(
            SignalContainerRequest.newInstance(id, SignalContainerCommand.OUTPUT_THREAD_DUMP));
    node.awaitOrder(
        "the signal",
        r ->
            r.getContainersToSignalList().stream()
                .anyMatch(
                    s ->
                        s.getContainerId().equals(id)
                            && s.getCommand() == SignalContainerCommand.OUTPUT_THREAD_DUMP));

    node.report(id, ContainerState.COMPLETE, "it broke", 9);
    node.heartbeat();
    node.forget(id);
    ContainerStatus end = master.endOf(id);
    equal("the exit status", 9, end.getExitStatus());
    says(end.getDiagnostics(), "it broke");
    master.send(master.request());
    node.awaitOrder("the acknowledgement", r -> r.getContainersToBeRemovedFromNM().contains(id));

    master.app().kill("");
    node.awaitOrder(
        "the application's end", r -> r.getApplicationsToCleanup().contains(master.app().id()));
  }

  @Check(alone = true)
  void releasedAndStrayContainersAreCleanedUp() throws Exception {
    FakeNode node = fakeNode();
    Master master = master();
    ContainerId id = node.host(master);
    master.send(master.request().releaseList(List.of(id)));
    node.awaitOrder("the released container's end", r -> r.getContainersToCleanup().contains(id));

    ContainerId stray =
        ContainerId.newContainerId(ApplicationAttemptId.newInstance(App.UNKNOWN, 1), 1);
    node.report(stray, ContainerState.RUNNING, "", ContainerExitStatus.INVALID);
    node.awaitOrder(
        "the stray container's end",
        r ->
            r.getContainersToCleanup().contains(stray)
                || r.getApplicationsToCleanup().contains(App.UNKNOWN));
  }

  @Check(alone = true)
  void containerMissingFromAHeartbeatIsLost() throws Exception {
    FakeNode node = fakeNode();
    Master master = master();
    ContainerId id = node.host(master);
    node.forget(id);
    node.heartbeat();
    node.heartbeat();
    equal("the exit status", ContainerExitStatus.ABORTED, master.endOf(id).getExitStatus());
  }

  @Check(alone = true)
  void unhealthyNodeLosesItsContainersAndComesBack() throws Exception {
    FakeNode node = fakeNode();
    Master master = master();
    final ContainerId id = node.host(master);
    node.complain("the disk is on fire");
    node.heartbeat();
    equal(
        "the health report",
        "the disk is on fire",
        node.reach(NodeState.UNHEALTHY).getHealthReport());
    equal(
        "the state that the master hears",
        NodeState.UNHEALTHY,
        master.nodeUpdate(node.id(), NodeUpdateType.NODE_UNUSABLE).getNodeState());
    ContainerStatus end = master.endOf(id);
    equal("the exit status", ContainerExitStatus.ABORTED, end.getExitStatus());
    says(end.getDiagnostics(), "Container released on a *lost* node");

    node.complain("");
    node.heartbeat();
    node.reach(NodeState.RUNNING);
    master.nodeUpdate(node.id(), NodeUpdateType.NODE_USABLE);
  }
}
