package conformance;

import static conformance.Expect.assume;
import static conformance.Expect.await;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.holds;
import static conformance.Expect.says;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.yarn.api.protocolrecords.ApplicationsRequestScope;
import org.apache.hadoop.yarn.api.protocolrecords.FailApplicationAttemptRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationAttemptReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationAttemptsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainersRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationResponse;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.MoveApplicationAcrossQueuesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SignalContainerRequest;
import org.apache.hadoop.yarn.api.protocolrecords.UpdateApplicationPriorityRequest;
import org.apache.hadoop.yarn.api.protocolrecords.UpdateApplicationTimeoutsRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationTimeout;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.util.Times;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Submitting, finding, changing and killing applications. */
final class ApplicationChecks extends Topic {
  @Check
  void newIdsIncrease() throws Exception {
    GetNewApplicationResponse first =
        client().getNewApplication(GetNewApplicationRequest.newInstance());
    ApplicationId second =
        client().getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    equal(
        "the cluster's timestamp",
        first.getApplicationId().getClusterTimestamp(),
        second.getClusterTimestamp());
    holds("the second id is greater", second.getId() > first.getApplicationId().getId());
    holds(
        "a small container is allowed",
        Resources.fitsIn(cluster().size(1), first.getMaximumResourceCapability()));
  }

  @Check
  void reportFollowsTheApplication() throws Exception {
    App app = unmanaged();
    app.context().setApplicationTags(Set.of("Nightly", "etl"));
    ApplicationReport accepted = app.submit().reach(YarnApplicationState.ACCEPTED);
    equal("the user", cluster().user(), accepted.getUser());
    equal("the queue", cluster().queue(), accepted.getQueue());
    equal("the name", "conformance", accepted.getName());
    equal("the tags", Set.of("nightly", "etl"), accepted.getApplicationTags());
    equal("the host", "N/A", accepted.getHost());
    equal(
        "the final status", FinalApplicationStatus.UNDEFINED, accepted.getFinalApplicationStatus());
    equal("the finish time", 0L, accepted.getFinishTime());
    holds("it is unmanaged", accepted.isUnmanagedApp());

    Master master = app.master().register();
    app.reach(YarnApplicationState.RUNNING);
    master.task();
    master.send(master.request().progress(0.5f));
    ApplicationReport running =
        await("the progress", app::report, report -> report.getProgress() == 0.5f);
    equal("the attempt", app.attempt(1), running.getCurrentApplicationAttemptId());
    equal("the master's address", "localhost:1234", running.getHost() + ":" + running.getRpcPort());
    equal(
        "the original tracking URL",
        "http://localhost:1235/progress",
        running.getOriginalTrackingUrl());
    equal(
        "the containers in use",
        1,
        running.getApplicationResourceUsageReport().getNumUsedContainers());
    equal(
        "the resources in use",
        cluster().size(1),
        running.getApplicationResourceUsageReport().getUsedResources());

    master.finish(FinalApplicationStatus.FAILED, "the input was empty");
    ApplicationReport finished = app.reach(YarnApplicationState.FINISHED);
    equal("the final status", FinalApplicationStatus.FAILED, finished.getFinalApplicationStatus());
    equal("the progress", 1f, finished.getProgress());
    says(finished.getDiagnostics(), "the input was empty");
    holds("it finished after it started", finished.getFinishTime() >= finished.getStartTime());
  }

  @Check
  void submissionGetsDefaultsAndMayBeRepeated() throws Exception {
    App app = unmanaged();
    app.context().setApplicationName(null);
    app.context().setApplicationType("a-type-of-more-than-twenty-letters");
    app.submit().reach(YarnApplicationState.ACCEPTED);
    app.context().setApplicationName("second");
    ApplicationReport report = app.submit().report();
    equal("the name", "N/A", report.getName());
    equal("the type", "a-type-of-more-than-", report.getApplicationType());
  }

  @Check
  void badSubmissionsAreRefused() throws Exception {
    App app = managed(App.IDLE);
    app.context().setResource(Resource.newInstance(Integer.MAX_VALUE, 1));
    fails(InvalidResourceRequestException.class, "Invalid resource request", app::submit);
    app.context().setResource(cluster().size(1));
    app.context().setApplicationTags(Set.of("x".repeat(10_000)));
    fails(YarnException.class, "is too long", app::submit);
    app.context()
        .setApplicationTags(
            IntStream.range(0, 1000).mapToObj(i -> "t" + i).collect(Collectors.toSet()));
    fails(YarnException.class, "Too many applicationTags", app::submit);
    fails(ApplicationNotFoundException.class, app.id().toString(), app::report);
  }

  @Check
  void unknownQueueFailsTheApplication() throws Exception {
    App app = unmanaged();
    app.context().setQueue("no-such-queue");
    says(
        app.submit().reach(YarnApplicationState.FAILED).getDiagnostics(),
        "unknown queue: no-such-queue");
  }

  @Check
  void unknownApplicationIsNotFound() {
    ApplicationId id = App.UNKNOWN;
    ApplicationAttemptId attempt = ApplicationAttemptId.newInstance(id, 1);
    ContainerId container = ContainerId.newContainerId(attempt, 1);
    List<Callable<?>> calls =
        List.of(
            () -> client().getApplicationReport(GetApplicationReportRequest.newInstance(id)),
            () -> client().getApplicationAttempts(GetApplicationAttemptsRequest.newInstance(id)),
            () ->
                client()
                    .getApplicationAttemptReport(
                        GetApplicationAttemptReportRequest.newInstance(attempt)),
            () -> client().getContainers(GetContainersRequest.newInstance(attempt)),
            () -> client().getContainerReport(GetContainerReportRequest.newInstance(container)),
            () ->
                client().failApplicationAttempt(FailApplicationAttemptRequest.newInstance(attempt)),
            () -> move(id, cluster().queue()),
            () -> setPriority(id, 1),
            () -> setExpiry(id, 0));
    for (Callable<?> call : calls) {
      fails(
          ApplicationNotFoundException.class,
          "Application with id '" + id + "' doesn't exist in RM",
          call);
    }
    fails(
        ApplicationNotFoundException.class,
        "Trying to kill an absent application " + id,
        () -> client().forceKillApplication(KillApplicationRequest.newInstance(id)));
    fails(
        YarnException.class,
        "Trying to signal an absent container",
        () ->
            client()
                .signalToContainer(
                    SignalContainerRequest.newInstance(
                        container, SignalContainerCommand.OUTPUT_THREAD_DUMP)));
  }

  @Check
  void killSaysWhoAndWhy() throws Exception {
    App app = managed(App.IDLE).submit();
    app.launched(1);
    app.kill("no longer needed");
    ApplicationReport report = app.reach(YarnApplicationState.KILLED);
    equal("the final status", FinalApplicationStatus.KILLED, report.getFinalApplicationStatus());
    says(
        report.getDiagnostics(),
        "was killed by user " + cluster().user(),
        "diagnostic message: no longer needed");
    app.kill("again");
    equal("the diagnostics", report.getDiagnostics(), app.report().getDiagnostics());
  }

  @Check
  void listFilters() throws Exception {
    String tag = UUID.randomUUID().toString();
    App live = unmanaged();
    App dead = unmanaged();
    live.context().setApplicationTags(Set.of(tag));
    dead.context().setApplicationTags(Set.of(tag, "other"));
    dead.context().setApplicationType("Other");
    dead.context().setApplicationName("other");
    final long start = live.submit().reach(YarnApplicationState.ACCEPTED).getStartTime();
    dead.submit().kill("");
    final long finish = dead.reach(YarnApplicationState.KILLED).getFinishTime();

    lists(tag, request -> request.setScope(ApplicationsRequestScope.OWN), live, dead);
    lists(tag, request -> request.setApplicationTypes(Set.of("oTHER")), dead);
    lists(
        tag,
        request -> request.setApplicationStates(EnumSet.of(YarnApplicationState.ACCEPTED)),
        live);
    lists(tag, request -> request.setName("other"), dead);
    lists(tag, request -> request.setUsers(Set.of(cluster().user())), live, dead);
    lists(tag, request -> request.setUsers(Set.of("nobody-at-all")));
    lists(tag, request -> request.setQueues(Set.of(cluster().queue())), live, dead);
    lists(
        tag,
        request ->
            request.setQueues(Set.of(StringUtils.substringAfterLast(cluster().queue(), "."))),
        live,
        dead);
    lists(tag, request -> request.setQueues(Set.of("no-such-queue")));
    lists(tag, request -> request.setStartRange(start, finish), live, dead);
    lists(tag, request -> request.setStartRange(0, start - 1));
    lists(tag, request -> request.setFinishRange(finish, finish), dead);
    equal("the length of a limited list", 1, list(tag, request -> request.setLimit(1)).size());
  }

  @Check
  void priorityIsCappedByTheCluster() throws Exception {
    int most = cluster().conf().getInt(YarnConfiguration.MAX_CLUSTER_LEVEL_APPLICATION_PRIORITY, 0);
    App app = unmanaged();
    app.context().setPriority(Priority.newInstance(most + 1));
    Master master = app.submit().master().register();
    equal(
        "the priority", most, app.reach(YarnApplicationState.RUNNING).getPriority().getPriority());
    equal("the new priority", 0, setPriority(app.id(), 0));
    equal(
        "the master's priority",
        0,
        master.send(master.request()).getApplicationPriority().getPriority());
    equal("the capped priority", most, setPriority(app.id(), most + 5));
    app.kill("");
    app.reach(YarnApplicationState.KILLED);
    equal("the priority after the end", most, setPriority(app.id(), 0));
  }

  @Check
  void lifetimeEndsTheApplication() throws Exception {
    App app = unmanaged();
    app.context().setApplicationTimeouts(Map.of(ApplicationTimeoutType.LIFETIME, 3600L));
    ApplicationTimeout timeout =
        app.submit()
            .reach(YarnApplicationState.ACCEPTED)
            .getApplicationTimeouts()
            .get(ApplicationTimeoutType.LIFETIME);
    holds(
        "under an hour is left",
        timeout.getRemainingTime() > 3000 && timeout.getRemainingTime() <= 3600);
    fails(
        YarnException.class,
        "Expire time is less than current time",
        () -> setExpiry(app.id(), -3_600_000));
    setExpiry(app.id(), 5000);
    says(app.reach(YarnApplicationState.KILLED).getDiagnostics(), "exceeded the lifetime period");
  }

  @Check
  void moveIsRefused() throws Exception {
    App app = master().app();
    app.reach(YarnApplicationState.RUNNING);
    fails(YarnException.class, "no-such-queue", () -> move(app.id(), "no-such-queue"));
    app.kill("");
    app.reach(YarnApplicationState.KILLED);
    fails(
        YarnException.class,
        "App in KILLED state cannot be moved",
        () -> move(app.id(), cluster().queue()));
  }

  @Check
  void moveKeepsTheMasterWorking() throws Exception {
    String other = cluster().conf().get("conformance.other-queue");
    assume(other != null, "conformance.other-queue");
    Master master = master();
    master.task();
    master.app().reach(YarnApplicationState.RUNNING);
    move(master.app().id(), other);
    equal("the queue", other, master.app().report().getQueue());
    master.task();
  }

  private Object move(ApplicationId id, String queue) throws Exception {
    return client()
        .moveApplicationAcrossQueues(MoveApplicationAcrossQueuesRequest.newInstance(id, queue));
  }

  private int setPriority(ApplicationId id, int priority) throws Exception {
    var request = UpdateApplicationPriorityRequest.newInstance(id, Priority.newInstance(priority));
    return client().updateApplicationPriority(request).getApplicationPriority().getPriority();
  }

  private Object setExpiry(ApplicationId id, long inMillis) throws Exception {
    return client()
        .updateApplicationTimeouts(
            UpdateApplicationTimeoutsRequest.newInstance(
                id,
                Map.of(
                    ApplicationTimeoutType.LIFETIME,
                    Times.formatISO8601(System.currentTimeMillis() + inMillis))));
  }

  private Set<ApplicationId> list(String tag, Consumer<GetApplicationsRequest> filter)
      throws Exception {
    GetApplicationsRequest request = GetApplicationsRequest.newInstance();
    request.setApplicationTags(Set.of(tag));
    filter.accept(request);
    return client().getApplications(request).getApplicationList().stream()
        .map(ApplicationReport::getApplicationId)
        .collect(Collectors.toSet());
  }

  private void lists(String tag, Consumer<GetApplicationsRequest> filter, App... want)
      throws Exception {
    equal(
        "the list",
        Arrays.stream(want).map(App::id).collect(Collectors.toSet()),
        list(tag, filter));
  }
}
