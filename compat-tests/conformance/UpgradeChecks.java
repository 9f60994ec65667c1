package conformance;

import static conformance.Expect.awaitEqual;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.failsFor;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.protocolrecords.ContainerUpdateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ContainerUpdateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.GetLocalizationStatusesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.IncreaseContainersResourceRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReInitializeContainerRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ResourceLocalizationRequest;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.api.records.URL;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.api.records.UpdatedContainer;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Changing a running container: its size, its files and its command. */
final class UpgradeChecks extends Topic {
  @Check
  @SuppressWarnings("deprecation") // masters before Hadoop 2.9 know only increaseContainersResource
  void resize() throws Exception {
    Master master = master();
    Task task = master.task().idle();
    Token bigger = askResize(master, task, 0, ContainerUpdateType.INCREASE_RESOURCE, 3);
    equal(
        "the increased containers",
        List.of(task.id()),
        task.nm()
            .increaseContainersResource(
                IncreaseContainersResourceRequest.newInstance(List.of(bigger)))
            .getSuccessfullyIncreasedContainers());
    awaitEqual("the size on the node", cluster().size(3), () -> task.status().getCapability());

    Token smaller = askResize(master, task, 1, ContainerUpdateType.DECREASE_RESOURCE, 2);
    // The RM passes a decrease on by itself, so the node may have it already.
    update(task, smaller);
    awaitEqual("the size on the node", cluster().size(2), () -> task.status().getCapability());
    equal(
        "the size in the report",
        cluster().size(2),
        master.app().containerReport(task.id()).getAllocatedResource());
    failsFor(
        task.id(),
        YarnException.class,
        "has update version [2] >= requested version [1]",
        update(task, bigger).getFailedRequests());
  }

  @Check
  void localizeAddsAFile() throws Exception {
    Task task = master().task();
    task.start(
            Task.launch(
                Task.note("waiting"),
                "until cat late >> " + Task.LOG + "; do sleep 0.2; done",
                App.IDLE))
        .awaitNotes("waiting,");
    task.nm()
        .localize(
            ResourceLocalizationRequest.newInstance(task.id(), Map.of("late", upload("arrived,"))));
    task.awaitLog("waiting,arrived,");
    var request = GetLocalizationStatusesRequest.newInstance(List.of(task.id()));
    awaitEqual(
        "the localization",
        List.of("late COMPLETED"),
        () ->
            task
                .nm()
                .getLocalizationStatuses(request)
                .getLocalizationStatuses()
                .get(task.id())
                .stream()
                .map(status -> status.getResourceKey() + " " + status.getLocalizationState())
                .toList());
  }

  @Check
  void restartRunsTheSameCommand() throws Exception {
    Task task = master().task().idle();
    task.nm().restartContainer(task.id());
    task.awaitNotes("first,first,");
  }

  @Check
  void reinitializeAndRollBack() throws Exception {
    Task task = master().task().idle();
    fails(
        YarnException.class,
        "Nothing to rollback to",
        () -> task.nm().rollbackLastReInitialization(task.id()));
    reinitialize(task, false, Task.note("second"), App.IDLE);
    task.awaitNotes("first,second,");
    task.nm().rollbackLastReInitialization(task.id());
    task.awaitNotes("first,second,first,");
  }

  @Check
  void reinitializeAndCommit() throws Exception {
    Task task = master().task().idle();
    fails(
        YarnException.class,
        "Nothing to Commit",
        () -> task.nm().commitLastReInitialization(task.id()));
    reinitialize(task, false, Task.note("second"), App.IDLE);
    task.awaitNotes("first,second,");
    task.nm().commitLastReInitialization(task.id());
    fails(
        YarnException.class,
        "Nothing to rollback to",
        () -> task.nm().rollbackLastReInitialization(task.id()));
  }

  @Check
  void failedUpgradeRollsBackUnlessCommitted() throws Exception {
    Master master = master();
    Task task = master.task().idle();
    reinitialize(task, false, Task.note("broken"), "exit 5");
    task.awaitNotes("first,broken,first,");
    reinitialize(task, true, "exit 6");
    equal("the exit status", 6, master.endOf(task.id()).getExitStatus());
  }

  private Token askResize(
      Master master, Task task, int version, ContainerUpdateType type, int units) throws Exception {
    var request =
        UpdateContainerRequest.newInstance(version, task.id(), type, cluster().size(units), null);
    master.awaitHeartbeat(task);
    equal(
        "the errors",
        List.of(),
        master.send(master.request().updateRequests(List.of(request))).getUpdateErrors());
    UpdatedContainer update = master.nextUpdate();
    equal("the kind of update", type, update.getUpdateType());
    equal("the new size", cluster().size(units), update.getContainer().getResource());
    equal("the new version", version + 1, update.getContainer().getVersion());
    return update.getContainer().getContainerToken();
  }

  private static ContainerUpdateResponse update(Task task, Token token) throws Exception {
    return task.nm().updateContainer(ContainerUpdateRequest.newInstance(List.of(token)));
  }

  private static void reinitialize(Task task, boolean commit, String... commands) throws Exception {
    task.nm()
        .reInitializeContainer(
            ReInitializeContainerRequest.newInstance(task.id(), Task.launch(commands), commit));
  }

  private LocalResource upload(String text) throws IOException {
    FileSystem fs = FileSystem.get(cluster().conf());
    Path path = fs.makeQualified(new Path("/tmp/yarn-conformance-" + UUID.randomUUID()));
    closeAfterwards(() -> fs.delete(path, false));
    FileUtil.write(fs, path, text);
    FileStatus file = fs.getFileStatus(path);
    return LocalResource.newInstance(
        URL.fromPath(path),
        LocalResourceType.FILE,
        LocalResourceVisibility.APPLICATION,
        file.getLen(),
        file.getModificationTime());
  }
}
