package conformance;

import static conformance.Expect.await;
import static conformance.Expect.awaitEqual;
import static conformance.Expect.only;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationAttemptReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationAttemptsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptReport;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerReport;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.util.Records;

/** An application of a check. Closing it kills it. */
final class App implements AutoCloseable {
  /**
   * The command of a container that stays until it is stopped, or a broken run has long been over.
   */
  static final String IDLE = "sleep 300";

  /** The command of a master that hands its token to this program, which then speaks for it. */
  static final String DELEGATE =
      "echo token:$(base64 -w0 $HADOOP_TOKEN_FILE_LOCATION): >> " + Task.LOG + "; " + IDLE;

  /** An id that no cluster has given out. */
  static final ApplicationId UNKNOWN = ApplicationId.newInstance(1, 1);

  private final Cluster cluster;
  private final ApplicationSubmissionContext context =
      Records.newRecord(ApplicationSubmissionContext.class);

  App(Cluster cluster, String... command) throws Exception {
    this.cluster = cluster;
    context.setApplicationId(
        cluster
            .client()
            .getNewApplication(GetNewApplicationRequest.newInstance())
            .getApplicationId());
    context.setApplicationName("conformance");
    context.setApplicationType("CONFORMANCE");
    context.setQueue(cluster.queue());
    context.setResource(cluster.size(1));
    context.setMaxAppAttempts(1);
    context.setAMContainerSpec(Task.launch(command));
  }

  ApplicationSubmissionContext context() {
    return context;
  }

  ApplicationId id() {
    return context.getApplicationId();
  }

  ApplicationAttemptId attempt(int number) {
    return ApplicationAttemptId.newInstance(id(), number);
  }

  App submit() throws Exception {
    cluster.client().submitApplication(SubmitApplicationRequest.newInstance(context));
    return this;
  }

  ApplicationReport report() throws Exception {
    return cluster
        .client()
        .getApplicationReport(GetApplicationReportRequest.newInstance(id()))
        .getApplicationReport();
  }

  ApplicationReport reach(YarnApplicationState state) throws Exception {
    awaitEqual("the state of " + id(), state, () -> report().getYarnApplicationState());
    return report();
  }

  List<ApplicationAttemptReport> attempts() throws Exception {
    return cluster
        .client()
        .getApplicationAttempts(GetApplicationAttemptsRequest.newInstance(id()))
        .getApplicationAttemptList();
  }

  ApplicationAttemptReport attemptReport(int number) throws Exception {
    return cluster
        .client()
        .getApplicationAttemptReport(
            GetApplicationAttemptReportRequest.newInstance(attempt(number)))
        .getApplicationAttemptReport();
  }

  ApplicationAttemptReport launched(int number) throws Exception {
    await("attempt " + number, this::attempts, attempts -> attempts.size() >= number);
    return await(
        "the launch",
        () -> attemptReport(number),
        report -> report.getYarnApplicationAttemptState() == YarnApplicationAttemptState.LAUNCHED);
  }

  ContainerReport containerReport(ContainerId container) throws Exception {
    return cluster
        .client()
        .getContainerReport(GetContainerReportRequest.newInstance(container))
        .getContainerReport();
  }

  /** Returns the master of an unmanaged application, not yet registered. */
  Master master() throws Exception {
    return new Master(
        cluster,
        this,
        await("the master's token", () -> report().getAMRMToken(), Objects::nonNull));
  }

  /** Returns the master of an attempt that runs {@link #DELEGATE}, not yet registered. */
  Master master(int attempt) throws Exception {
    ContainerReport container = containerReport(launched(attempt).getAMContainerId());
    String encoded =
        await(
            "the master's token",
            () ->
                StringUtils.substringBetween(
                    Task.log(cluster, container.getNodeHttpAddress(), container.getContainerId()),
                    "token:",
                    ":"),
            Objects::nonNull);
    Credentials credentials = new Credentials();
    credentials.readTokenStorageStream(
        new DataInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(encoded))));
    var token =
        only(
            "master tokens",
            credentials.getAllTokens().stream()
                .filter(t -> t.getKind().equals(AMRMTokenIdentifier.KIND_NAME))
                .toList());
    return new Master(
        cluster,
        this,
        Token.newInstance(
            token.getIdentifier(), token.getKind().toString(), token.getPassword(), ""));
  }

  /** Asks until the kill is complete, as clients do. */
  void kill(String why) throws Exception {
    KillApplicationRequest request = KillApplicationRequest.newInstance(id());
    request.setDiagnostics(why);
    awaitEqual(
        "the kill",
        true,
        () -> cluster.client().forceKillApplication(request).getIsKillCompleted());
  }

  @Override
  public void close() throws IOException, YarnException {
    try {
      cluster.client().forceKillApplication(KillApplicationRequest.newInstance(id()));
    } catch (ApplicationNotFoundException expected) {
      // It was never submitted, or was refused.
    }
  }
}
