package conformance;

import static conformance.Expect.await;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.failsFor;
import static conformance.Expect.says;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.protocolrecords.GetLocalizationStatusesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SignalContainerRequest;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerRetryContext;
import org.apache.hadoop.yarn.api.records.ContainerRetryPolicy;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.api.records.URL;
import org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Starting, watching, signalling and stopping containers. */
final class ContainerChecks extends Topic {
  @Check
  void exitStatusReachesTheMaster() throws Exception {
    Master master = master();
    Task good = master.task().start(Task.launch("true"));
    Task bad =
        master
            .task()
            .start(
                Task.launch(
                    "echo out of cheese > "
                        + ApplicationConstants.LOG_DIR_EXPANSION_VAR
                        + "/stderr",
                    "exit 7"));
    equal("the good one's exit status", 0, master.endOf(good.id()).getExitStatus());
    ContainerStatus end = master.endOf(bad.id());
    equal("the state", ContainerState.COMPLETE, end.getState());
    equal("the bad one's exit status", 7, end.getExitStatus());
    says(end.getDiagnostics(), "Container exited with a non-zero exit code 7", "out of cheese");
  }

  @Check
  void environmentNamesTheContainerAndItsNode() throws Exception {
    Task task = master().task();
    ContainerLaunchContext context =
        Task.launch(Task.note("$CONTAINER_ID/$NM_HOST:$NM_PORT/$GREETING"), App.IDLE);
    context.setEnvironment(Map.of("WHO", "world", "GREETING", "hello-{{WHO}}"));
    task.start(context).awaitLog(task.id() + "/" + task.container().getNodeId() + "/hello-world,");
  }

  @Check
  void stopEndsARunningContainer() throws Exception {
    Master master = master();
    Task task = master.task().idle();
    ContainerStatus status = task.status();
    equal("the state", ContainerState.RUNNING, status.getState());
    equal("the exit status", ContainerExitStatus.INVALID, status.getExitStatus());
    equal("the size", cluster().size(1), status.getCapability());

    equal(
        "the stopped containers",
        List.of(task.id()),
        task.stop().getSuccessfullyStoppedContainers());
    ContainerStatus end = master.endOf(task.id());
    equal("the exit status", ContainerExitStatus.KILLED_BY_APPMASTER, end.getExitStatus());
    says(end.getDiagnostics(), "Container killed by the ApplicationMaster.");

    // The node forgets a container once the master has acknowledged its end.
    var failures =
        await(
            "the node to forget it",
            () -> {
              master.send(master.request());
              return task.tryStatus().getFailedRequests();
            },
            failed -> !failed.isEmpty());
    failsFor(task.id(), YarnException.class, "was recently stopped on node manager", failures);
    equal(
        "the containers stopped twice",
        List.of(task.id()),
        task.stop().getSuccessfullyStoppedContainers());
  }

  @Check
  void containerThatNeverStartedIsUnknown() throws Exception {
    Task task = master().task();
    String phrase = "is not handled by this NodeManager";
    failsFor(task.id(), YarnException.class, phrase, task.tryStatus().getFailedRequests());
    failsFor(task.id(), YarnException.class, phrase, task.stop().getFailedRequests());
    var request = GetLocalizationStatusesRequest.newInstance(List.of(task.id()));
    equal(
        "its resources",
        Map.of(),
        task.nm().getLocalizationStatuses(request).getLocalizationStatuses());
    fails(YarnException.class, "does not exist", () -> task.nm().restartContainer(task.id()));
  }

  @Check
  void unknownAuxiliaryServiceIsRefused() throws Exception {
    Task task = master().task();
    ContainerLaunchContext context = Task.launch("true");
    context.setServiceData(Map.of("no_such_service", ByteBuffer.allocate(1)));
    failsFor(
        task.id(),
        InvalidAuxServiceException.class,
        "The auxService:no_such_service does not exist",
        task.tryStart(context).getFailedRequests());
  }

  @Check
  void missingResourceFailsTheContainer() throws Exception {
    Master master = master();
    ContainerLaunchContext context = Task.launch("true");
    context.setLocalResources(
        Map.of(
            "input",
            LocalResource.newInstance(
                URL.newInstance("file", null, -1, "/no/such/input"),
                LocalResourceType.FILE,
                LocalResourceVisibility.APPLICATION,
                1,
                1)));
    ContainerStatus end = master.endOf(master.task().start(context).id());
    equal("the exit status", ContainerExitStatus.INVALID, end.getExitStatus());
    says(end.getDiagnostics(), "/no/such/input");
  }

  @Check
  void signalFromTheMaster() throws Exception {
    Master master = master();
    Task task = master.task();
    task.start(Task.launch("trap 'exit 42' TERM", Task.note("armed"), App.IDLE + " & wait"))
        .awaitNotes("armed,");
    task.nm()
        .signalToContainer(
            SignalContainerRequest.newInstance(
                task.id(), SignalContainerCommand.GRACEFUL_SHUTDOWN));
    equal("the exit status", 42, master.endOf(task.id()).getExitStatus());
  }

  @Check
  void signalFromTheClient() throws Exception {
    Master master = master();
    Task task = master.task().idle();
    client()
        .signalToContainer(
            SignalContainerRequest.newInstance(
                task.id(), SignalContainerCommand.FORCEFUL_SHUTDOWN));
    equal("the exit status", 137, master.endOf(task.id()).getExitStatus());
  }

  @Check
  void retryPolicyRunsTheCommandAgain() throws Exception {
    Master master = master();
    // It exits with 10 plus the number of its runs. The launch script would expand a bare $ too
    // soon.
    ContainerLaunchContext context =
        Task.launch("echo >> " + Task.LOG, "exit \\$((10 + \\$(wc -l < " + Task.LOG + ")))");
    context.setContainerRetryContext(
        ContainerRetryContext.newInstance(
            ContainerRetryPolicy.RETRY_ON_SPECIFIC_ERROR_CODES, Set.of(11, 12), 5, 1));
    equal(
        "the first code that is not retried",
        13,
        master.endOf(master.task().start(context).id()).getExitStatus());
    context.setContainerRetryContext(
        ContainerRetryContext.newInstance(
            ContainerRetryPolicy.RETRY_ON_ALL_ERRORS, Set.of(), 1, 1));
    equal(
        "the code after one retry",
        12,
        master.endOf(master.task().start(context).id()).getExitStatus());
  }
}
