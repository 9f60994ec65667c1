package conformance;

import static conformance.Expect.await;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.holds;
import static conformance.Expect.only;
import static conformance.Expect.says;

import java.util.List;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceBlacklistRequest;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.AMRMClientUtils;
import org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException;
import org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException;
import org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException;
import org.apache.hadoop.yarn.exceptions.InvalidContainerReleaseException;
import org.apache.hadoop.yarn.exceptions.InvalidResourceBlacklistRequestException;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;
import org.apache.hadoop.yarn.proto.YarnServiceProtos.SchedulerResourceTypes;
import org.apache.hadoop.yarn.security.ContainerTokenIdentifier;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;
import org.apache.hadoop.yarn.util.resource.Resources;

/** A master's conversation with the scheduler. */
final class MasterChecks extends Topic {
  @Check
  void registeringComesFirstAndOnce() throws Exception {
    Master master = unmanaged().submit().master();
    fails(
        ApplicationMasterNotRegisteredException.class,
        "AM is not registered",
        () -> master.send(master.request()));
    fails(
        ApplicationMasterNotRegisteredException.class,
        "trying to unregister before registering",
        () ->
            master
                .rm()
                .finishApplicationMaster(
                    FinishApplicationMasterRequest.newInstance(
                        FinalApplicationStatus.SUCCEEDED, "", "")));
    RegisterApplicationMasterResponse registration = master.register().registration();
    equal("the queue", cluster().queue(), registration.getQueue());
    holds(
        "a small container is allowed",
        Resources.fitsIn(cluster().size(1), registration.getMaximumResourceCapability()));
    holds(
        "memory is scheduled",
        registration.getSchedulerResourceTypes().contains(SchedulerResourceTypes.MEMORY));
    fails(
        InvalidApplicationMasterRequestException.class,
        AMRMClientUtils.APP_ALREADY_REGISTERED_MESSAGE + master.app().id(),
        master::register);
  }

  @Check
  void repeatedAllocateGetsTheSameAnswer() throws Exception {
    Master master = master();
    AllocateResponse first = master.ask(master.anywhere());
    equal("the first response id", 1, first.getResponseId());
    AllocateResponse granting =
        first.getAllocatedContainers().isEmpty()
            ? await(
                "a grant",
                () -> master.send(master.request()),
                r -> !r.getAllocatedContainers().isEmpty())
            : first;
    int id = granting.getResponseId();
    equal(
        "the repeated answer",
        granting,
        master.rm().allocate(master.request().responseId(id - 1).build()));
    // Masters parse the expected id out of these words.
    fails(
        InvalidApplicationMasterRequestException.class,
        AMRMClientUtils.assembleInvalidResponseIdExceptionMessage(
            master.app().attempt(1), id, id + 5),
        () -> master.send(master.request().responseId(id + 5)));
    equal("the next response id", id + 1, master.send(master.request()).getResponseId());
  }

  @Check
  void grantAnswersItsAsk() throws Exception {
    Master master = master();
    Resource odd = Resource.newInstance(cluster().size(1).getMemorySize() + 1, 1);
    master.ask(
        master
            .anywhere()
            .priority(Priority.newInstance(7))
            .allocationRequestId(42)
            .capability(odd));
    Container grant = master.nextGrant();
    equal("the size, rounded up", cluster().size(2), grant.getResource());
    equal("the priority", 7, grant.getPriority().getPriority());
    equal("the request id", 42L, grant.getAllocationRequestId());
    equal("the attempt", master.app().attempt(1), grant.getId().getApplicationAttemptId());
    equal("the execution type", ExecutionType.GUARANTEED, grant.getExecutionType());

    ContainerTokenIdentifier token =
        BuilderUtils.newContainerTokenIdentifier(grant.getContainerToken());
    equal("the token's container", grant.getId(), token.getContainerID());
    equal("the token's node", grant.getNodeId().toString(), token.getNmHostAddress());
    equal("the token's user", cluster().user(), token.getApplicationSubmitter());
    equal("the token's size", grant.getResource(), token.getResource());
    equal("the node token's kind", "NMToken", master.nodeToken(grant.getNodeId()).getKind());

    AllocateResponse response = master.send(master.request());
    holds("the nodes are counted", response.getNumClusterNodes() > 0);
    holds("there is headroom", response.getAvailableResources().getMemorySize() > 0);
  }

  @Check
  void releasedContainerIsAborted() throws Exception {
    Master master = master();
    Task task = master.task().idle();
    master.send(master.request().releaseList(List.of(task.id())));
    ContainerStatus end = master.endOf(task.id());
    equal("the exit status", ContainerExitStatus.ABORTED, end.getExitStatus());
    says(end.getDiagnostics(), "Container released by application");
    task.awaitEnd();
  }

  @Check
  void invalidRequestsFailTheCall() throws Exception {
    Master master = master();
    fails(
        InvalidResourceRequestException.class,
        "greater than maximum allowed allocation",
        () -> master.ask(master.anywhere().capability(Resource.newInstance(Integer.MAX_VALUE, 1))));
    fails(
        InvalidResourceRequestException.class,
        "Invalid resource request",
        () -> master.ask(master.anywhere().capability(Resource.newInstance(-1, 1))));
    fails(
        InvalidResourceBlacklistRequestException.class,
        "Cannot add * to the blacklist",
        () -> blacklist(master, List.of(ResourceRequest.ANY), List.of()));
    ContainerId foreign =
        ContainerId.newContainerId(ApplicationAttemptId.newInstance(App.UNKNOWN, 1), 1);
    fails(
        InvalidContainerReleaseException.class,
        "Cannot release container : " + foreign,
        () -> master.send(master.request().releaseList(List.of(foreign))));
    master.task();
  }

  @Check
  void blacklistHoldsAnAskBack() throws Exception {
    Master master = master();
    List<String> hosts =
        cluster().nodes(NodeState.RUNNING).stream().map(n -> n.getNodeId().getHost()).toList();
    blacklist(master, hosts, List.of());
    master.ask(master.anywhere());
    master().task(); // by now the scheduler has had its chance
    master.send(master.request());
    equal("the grants on blacklisted nodes", 0, master.unclaimedGrants());
    blacklist(master, List.of(), hosts);
    master.nextGrant();
  }

  @Check
  void badResizeIsReportedInTheAnswer() throws Exception {
    Master master = master();
    ContainerId id = master.task().idle().id();
    ContainerId unknown = ContainerId.newContainerId(master.app().attempt(1), 999);
    equal("the reason", "INVALID_CONTAINER_ID", resizeError(master, 0, unknown, cluster().size(2)));
    equal(
        "the reason",
        "INCORRECT_CONTAINER_VERSION_ERROR",
        resizeError(master, 5, id, cluster().size(2)));
    equal(
        "the reason",
        "RESOURCE_OUTSIDE_ALLOWED_RANGE",
        resizeError(master, 0, id, Resource.newInstance(Integer.MAX_VALUE, 1)));
  }

  @Check
  void finishingMayBeRepeated() throws Exception {
    Master master = master();
    master.app().reach(YarnApplicationState.RUNNING);
    master.finish(FinalApplicationStatus.SUCCEEDED, "done");
    master.app().reach(YarnApplicationState.FINISHED);
    master.finish(FinalApplicationStatus.FAILED, "too late");
    equal(
        "the final status",
        FinalApplicationStatus.SUCCEEDED,
        master.app().report().getFinalApplicationStatus());
    fails(
        ApplicationAttemptNotFoundException.class,
        master.app().attempt(1).toString(),
        () -> master.send(master.request()));
  }

  private static Object blacklist(Master master, List<String> add, List<String> remove)
      throws Exception {
    return master.send(
        master
            .request()
            .resourceBlacklistRequest(ResourceBlacklistRequest.newInstance(add, remove)));
  }

  private static String resizeError(Master master, int version, ContainerId id, Resource size)
      throws Exception {
    var update =
        UpdateContainerRequest.newInstance(
            version, id, ContainerUpdateType.INCREASE_RESOURCE, size, null);
    return only(
            "errors",
            master.send(master.request().updateRequests(List.of(update))).getUpdateErrors())
        .getReason();
  }
}
