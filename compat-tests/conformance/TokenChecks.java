package conformance;

import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.failsFor;

import java.util.List;
import javax.security.sasl.SaslException;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.SecretManager.InvalidToken;
import org.apache.hadoop.security.token.TokenIdentifier;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerStatusesRequest;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.ContainerTokenIdentifier;
import org.apache.hadoop.yarn.security.NMTokenIdentifier;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;
import org.apache.hadoop.yarn.util.ConverterUtils;

/** Missing, forged, replayed and other applications' tokens. */
final class TokenChecks extends Topic {
  private static final String NO_TOKEN = "SIMPLE authentication is not enabled";
  private static final String WRONG_PASSWORD = "Mismatched response";

  /** Returns the token with one bit of its password changed. */
  static Token forged(Token token) {
    byte[] password = token.getPassword().array().clone();
    password[0] ^= 1;
    return Token.newInstance(
        token.getIdentifier().array(), token.getKind(), password, token.getService());
  }

  @Check
  void schedulerNeedsTheTokenOfALiveAttempt() throws Exception {
    Master master = master();
    AllocateRequest request = master.request().build();
    fails(
        AccessControlException.class,
        NO_TOKEN,
        () ->
            cluster()
                .connect(ApplicationMasterProtocol.class, cluster().schedulerAddress(), nobody())
                .allocate(request));
    fails(
        SaslException.class,
        WRONG_PASSWORD,
        () -> scheduler(forged(master.token())).allocate(request));
    scheduler(master.token()).allocate(request);

    master.app().kill("");
    master.app().reach(YarnApplicationState.KILLED);
    fails(
        InvalidToken.class,
        master.app().attempt(1) + " not found in AMRMTokenSecretManager",
        () -> scheduler(master.token()).allocate(request));
  }

  @Check
  void nodeNeedsItsOwnToken() throws Exception {
    Master master = master();
    Task task = master.task();
    Token token = master.nodeToken(task.container().getNodeId());
    var request = GetContainerStatusesRequest.newInstance(List.of(task.id()));
    fails(
        AccessControlException.class,
        NO_TOKEN,
        () ->
            cluster()
                .connect(ContainerManagementProtocol.class, task.nodeAddress(), nobody())
                .getContainerStatuses(request));
    fails(
        SaslException.class,
        WRONG_PASSWORD,
        () -> task.connect(forged(token)).getContainerStatuses(request));

    NMTokenIdentifier real =
        (NMTokenIdentifier)
            ConverterUtils.convertFromYarn(token, task.nodeAddress()).decodeIdentifier();
    var unknownKey =
        new NMTokenIdentifier(
            real.getApplicationAttemptId(), real.getNodeId(), "", ~real.getKeyId());
    fails(
        InvalidToken.class,
        "seems to have been generated illegally",
        () -> task.connect(withIdentifier(token, unknownKey)).getContainerStatuses(request));
    var otherNode =
        new NMTokenIdentifier(
            real.getApplicationAttemptId(),
            NodeId.newInstance("localhost", 1),
            "",
            real.getKeyId());
    fails(
        InvalidToken.class,
        "is not valid for current node manager",
        () -> task.connect(withIdentifier(token, otherNode)).getContainerStatuses(request));
  }

  @Check
  void containerTokenCannotBeForgedOrAltered() throws Exception {
    Task task = master().task();
    Token token = task.container().getContainerToken();
    ContainerTokenIdentifier real = BuilderUtils.newContainerTokenIdentifier(token);
    var larger =
        new ContainerTokenIdentifier(
            real.getContainerID(),
            real.getNmHostAddress(),
            real.getApplicationSubmitter(),
            cluster().size(2),
            real.getExpiryTimeStamp(),
            real.getMasterKeyId(),
            real.getRMIdentifier(),
            real.getPriority(),
            real.getCreationTime());
    for (Token bad : List.of(forged(token), withIdentifier(token, larger))) {
      fails(
          InvalidToken.class,
          "Invalid container token used for starting container",
          () -> task.nm().startContainers(Task.startRequest(Task.launch("true"), bad)));
    }
    task.start(Task.launch("true"));
  }

  @Check
  void containerTokenWorksOnce() throws Exception {
    Master master = master();
    Task task = master.task().start(Task.launch("true"));
    master.endOf(task.id());
    failsFor(
        task.id(),
        YarnException.class,
        "Attempt to relaunch the same container",
        task.tryStart(Task.launch("true")).getFailedRequests());
  }

  @Check
  void otherApplicationsTokenGivesNoAccess() throws Exception {
    Master owner = master();
    Task task = owner.task().idle();
    Master other = master();
    other.taskOn(task.container().getNodeId()); // which brings a token for the node
    Task stolen = other.task(task.container());

    failsFor(
        task.id(),
        YarnException.class,
        "Unauthorized request to start container",
        stolen.tryStart(Task.launch("true")).getFailedRequests());
    failsFor(
        task.id(),
        YarnException.class,
        "attempted to get status for non-application container",
        stolen.tryStatus().getFailedRequests());
    failsFor(
        task.id(),
        YarnException.class,
        "attempted to stop non-application container",
        stolen.stop().getFailedRequests());
    fails(
        YarnException.class,
        "ApplicationMaster not authorized",
        () -> stolen.nm().restartContainer(task.id()));
    equal("the container's state", ContainerState.RUNNING, task.status().getState());
  }

  private ApplicationMasterProtocol scheduler(Token token) {
    return cluster().connect(ApplicationMasterProtocol.class, cluster().schedulerAddress(), token);
  }

  private static UserGroupInformation nobody() {
    return UserGroupInformation.createRemoteUser("without-a-token");
  }

  private static Token withIdentifier(Token token, TokenIdentifier identifier) {
    return Token.newInstance(
        identifier.getBytes(), token.getKind(), token.getPassword().array(), token.getService());
  }
}
