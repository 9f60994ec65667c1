package conformance;

import static conformance.Expect.await;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.only;
import static conformance.Expect.says;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.yarn.api.protocolrecords.FailApplicationAttemptRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainersRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptReport;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerReport;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException;
import org.apache.hadoop.yarn.exceptions.ContainerNotFoundException;

/** Masters that the cluster launches: their attempts, retries and reports. */
final class AttemptChecks extends Topic {
  @Check
  void failingMasterIsRetriedUpToItsLimit() throws Exception {
    App app = managed("exit 3");
    app.context().setMaxAppAttempts(2);
    ApplicationReport report = app.submit().reach(YarnApplicationState.FAILED);
    equal("the final status", FinalApplicationStatus.FAILED, report.getFinalApplicationStatus());
    says(
        report.getDiagnostics(),
        "failed 2 times",
        "AM Container for " + app.attempt(2),
        "exitCode: 3");
    equal(
        "the attempts' states",
        List.of(YarnApplicationAttemptState.FAILED, YarnApplicationAttemptState.FAILED),
        app.attempts().stream()
            .map(ApplicationAttemptReport::getYarnApplicationAttemptState)
            .toList());
  }

  @Check
  void masterThatExitsWithoutUnregisteringFails() throws Exception {
    says(
        managed("true").submit().reach(YarnApplicationState.FAILED).getDiagnostics(),
        "exitCode: 0");
  }

  @Check
  void failuresOutsideTheValidityIntervalDoNotCount() throws Exception {
    App app = managed("exit 3");
    app.context().setMaxAppAttempts(2);
    app.context().setAttemptFailuresValidityInterval(1);
    app.submit();
    await(
        "a third attempt",
        () -> app.report().getCurrentApplicationAttemptId(),
        attempt -> attempt != null && attempt.getAttemptId() > 2);
  }

  @Check
  void attemptAndContainerReports() throws Exception {
    App app = managed(App.DELEGATE).submit();
    Master master = app.master(1).register();
    final Task task = master.task().idle();
    says(app.reach(YarnApplicationState.RUNNING).getTrackingUrl(), "/proxy/" + app.id());
    ApplicationAttemptReport attempt = app.attemptReport(1);
    equal(
        "the attempt's state",
        YarnApplicationAttemptState.RUNNING,
        attempt.getYarnApplicationAttemptState());
    equal("the master's address", "localhost:1234", attempt.getHost() + ":" + attempt.getRpcPort());
    equal(
        "the attempt's containers",
        Set.of(attempt.getAMContainerId(), task.id()),
        client()
            .getContainers(GetContainersRequest.newInstance(app.attempt(1)))
            .getContainerList()
            .stream()
            .map(ContainerReport::getContainerId)
            .collect(Collectors.toSet()));

    ContainerReport container = app.containerReport(task.id());
    equal("the container's state", ContainerState.RUNNING, container.getContainerState());
    equal("the container's node", task.container().getNodeId(), container.getAssignedNode());
    equal("the container's size", cluster().size(1), container.getAllocatedResource());
    equal("the container's priority", task.container().getPriority(), container.getPriority());
    says(
        container.getLogUrl(),
        task.container().getNodeHttpAddress() + "/node/containerlogs/" + task.id());

    fails(
        ApplicationAttemptNotFoundException.class,
        "doesn't exist in RM",
        () -> app.attemptReport(9));
    fails(
        ApplicationAttemptNotFoundException.class,
        "doesn't exist in RM",
        () -> client().getContainers(GetContainersRequest.newInstance(app.attempt(9))));
    fails(
        ApplicationAttemptNotFoundException.class,
        "doesn't exist in RM",
        () ->
            client()
                .failApplicationAttempt(FailApplicationAttemptRequest.newInstance(app.attempt(9))));
    fails(
        ContainerNotFoundException.class,
        "doesn't exist in RM",
        () -> app.containerReport(ContainerId.newContainerId(app.attempt(1), 999)));

    master.finish(FinalApplicationStatus.SUCCEEDED, "");
    equal(
        "the final status",
        FinalApplicationStatus.SUCCEEDED,
        app.reach(YarnApplicationState.FINISHED).getFinalApplicationStatus());
  }

  @Check
  void containersAreKeptAcrossAttempts() throws Exception {
    App app = managed(App.DELEGATE);
    app.context().setMaxAppAttempts(2);
    app.context().setKeepContainersAcrossApplicationAttempts(true);
    Master first = app.submit().master(1).register();
    Task task = first.task().idle();
    failFirstAttempt(first, task);

    Master second = app.master(2).register();
    says(app.attemptReport(1).getDiagnostics(), "Attempt failed by user.");
    fails(
        ApplicationAttemptNotFoundException.class,
        app.attempt(1).toString(),
        () -> first.send(first.request()));
    // Stock lists the first master's container too, until its node reports its end.
    Container kept =
        only(
            "entries for the container",
            second.registration().getContainersFromPreviousAttempts().stream()
                .filter(container -> container.getId().equals(task.id()))
                .toList());
    equal(
        "the stopped containers",
        List.of(task.id()),
        second.task(kept).stop().getSuccessfullyStoppedContainers());
    equal(
        "its exit status",
        ContainerExitStatus.KILLED_BY_APPMASTER,
        second.endOf(task.id()).getExitStatus());
  }

  @Check
  void containersEndWithTheirAttemptOtherwise() throws Exception {
    App app = managed(App.DELEGATE);
    app.context().setMaxAppAttempts(2);
    Master first = app.submit().master(1).register();
    Task task = first.task().idle();
    failFirstAttempt(first, task);
    equal(
        "the kept containers",
        List.of(),
        app.master(2).register().registration().getContainersFromPreviousAttempts());
    task.awaitEnd();
  }

  private void failFirstAttempt(Master master, Task task) throws Exception {
    App app = master.app();
    app.reach(YarnApplicationState.RUNNING);
    master.awaitHeartbeat(task); // only a container that is known to run is kept
    client().failApplicationAttempt(FailApplicationAttemptRequest.newInstance(app.attempt(1)));
  }
}
