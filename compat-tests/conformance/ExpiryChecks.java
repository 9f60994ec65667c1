package conformance;

import static conformance.Expect.assume;
import static conformance.Expect.await;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.failsFor;
import static conformance.Expect.says;

import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.apache.hadoop.security.token.SecretManager.InvalidToken;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.utils.BuilderUtils;

/** Tokens that expire, and the rolling of their keys, which any job that runs for a day meets. */
final class ExpiryChecks extends Topic {
  @Check
  void containerTokenExpiresWithItsGrant() throws Exception {
    String key = YarnConfiguration.RM_CONTAINER_ALLOC_EXPIRY_INTERVAL_MS;
    assume(cluster().conf().getLong(key, Long.MAX_VALUE) <= 30_000, key + " of at most 30000");
    Master master = master();
    Task task = master.task();
    ContainerStatus end = master.endOf(task.id());
    equal("the exit status", ContainerExitStatus.ABORTED, end.getExitStatus());
    says(end.getDiagnostics(), "Container expired since it was unused");
    failsFor(
        task.id(),
        YarnException.class,
        "This token is expired",
        task.tryStart(Task.launch("true")).getFailedRequests());
  }

  @Check
  void masterGetsANewTokenBeforeItsOldOneEnds() throws Exception {
    assumeQuick(YarnConfiguration.RM_AMRM_TOKEN_MASTER_KEY_ROLLING_INTERVAL_SECS);
    Master master = master();
    Token next =
        await("a new token", () -> master.send(master.request()).getAMRMToken(), Objects::nonNull);
    equal("its service, by which clients replace the old one", "", next.getService());
    await(
        "the old token to be refused",
        () -> {
          master.send(master.request()); // its connection stays logged in
          try {
            return logIn(master, master.token());
          } catch (InvalidToken refused) {
            return null;
          }
        },
        Objects::isNull);
    fails(InvalidToken.class, "Invalid AMRMToken", () -> logIn(master, master.token()));
    logIn(master, next);
  }

  @Check
  void containersStartAndStayAcrossARoll() throws Exception {
    assumeQuick(YarnConfiguration.RM_NMTOKEN_MASTER_KEY_ROLLING_INTERVAL_SECS);
    assumeQuick(YarnConfiguration.RM_CONTAINER_TOKEN_MASTER_KEY_ROLLING_INTERVAL_SECS);
    Master master = master();
    Task before = master.task().idle();
    NodeId node = before.container().getNodeId();
    Token old = master.nodeToken(node);
    await(
        "both kinds of token to have new keys",
        () -> {
          Task probe = master.taskOn(node);
          master.send(master.request().releaseList(List.of(probe.id())));
          return keyOf(probe) != keyOf(before) && !master.nodeToken(node).equals(old);
        },
        rolled -> rolled);
    equal(
        "the state, asked with the old token",
        ContainerState.RUNNING,
        new Task(cluster(), before.container(), old).status().getState());
    equal(
        "a new container's exit status",
        0,
        master.endOf(master.taskOn(node).start(Task.launch("true")).id()).getExitStatus());
    equal(
        "the state, asked with the new token",
        ContainerState.RUNNING,
        master.task(before.container()).status().getState());
  }

  /** Repeats the master's last call on a new connection. */
  private Object logIn(Master master, Token token) throws Exception {
    var request = master.request().build();
    request.setResponseId(request.getResponseId() - 1);
    var rm =
        cluster().connect(ApplicationMasterProtocol.class, cluster().schedulerAddress(), token);
    return rm.allocate(request);
  }

  private static int keyOf(Task task) throws IOException {
    return BuilderUtils.newContainerTokenIdentifier(task.container().getContainerToken())
        .getMasterKeyId();
  }

  private void assumeQuick(String key) {
    assume(cluster().conf().getLong(key, Long.MAX_VALUE) <= 35, key + " of at most 35");
  }
}
