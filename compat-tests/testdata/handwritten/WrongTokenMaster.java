package handwritten;

import java.io.IOException;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.NMTokenCache;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;

/** Presents each of its own tokens with one bit of the password changed, and prints the answers. */
public final class WrongTokenMaster {
  private static final YarnConfiguration CONF = new YarnConfiguration();

  private WrongTokenMaster() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws Exception {
    UserGroupInformation stranger = UserGroupInformation.createRemoteUser("stranger");
    for (var token : UserGroupInformation.getCurrentUser().getTokens()) {
      if (token.getKind().equals(AMRMTokenIdentifier.KIND_NAME)) {
        var copy = token.copyToken();
        copy.getPassword()[0] ^= 1;
        stranger.addToken(copy);
      }
    }
    PrivilegedExceptionAction<Object> register = WrongTokenMaster::register;
    report("wrong AMRM token", () -> stranger.doAs(register));

    try (AMRMClient<ContainerRequest> rm = register()) {
      rm.addContainerRequest(Master.request());
      List<Container> granted = List.of();
      while (granted.isEmpty()) {
        Thread.sleep(50);
        granted = rm.allocate(0).getAllocatedContainers();
      }
      Container container = granted.get(0);
      Token node = NMTokenCache.getNMToken(container.getNodeId().toString());
      Token grant = container.getContainerToken();
      report("wrong NM token", () -> start(container, spoil(node), grant));
      report("wrong container token", () -> start(container, node, spoil(grant)));
      report("right tokens", () -> start(container, node, grant));
      rm.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    }
  }

  private static AMRMClient<ContainerRequest> register() throws IOException, YarnException {
    AMRMClient<ContainerRequest> rm = AMRMClient.createAMRMClient();
    rm.init(CONF);
    rm.start();
    rm.registerApplicationMaster("", 0, "");
    return rm;
  }

  private static Object start(Container container, Token node, Token grant)
      throws IOException, YarnException {
    NMTokenCache cache = new NMTokenCache();
    cache.setToken(container.getNodeId().toString(), node);
    container.setContainerToken(grant);
    try (NMClient client = NMClient.createNMClient()) {
      client.setNMTokenCache(cache);
      client.cleanupRunningContainersOnStop(false);
      client.init(CONF);
      client.start();
      return client.startContainer(container, Master.worker(0));
    }
  }

  private static Token spoil(Token token) {
    byte[] identifier = new byte[token.getIdentifier().remaining()];
    byte[] password = new byte[token.getPassword().remaining()];
    token.getIdentifier().duplicate().get(identifier);
    token.getPassword().duplicate().get(password);
    password[0] ^= 1;
    return Token.newInstance(identifier, token.getKind(), password, token.getService());
  }

  private static void report(String what, PrivilegedExceptionAction<Object> call) throws Exception {
    try {
      call.run();
      System.out.println(what + ": accepted");
    } catch (IOException | YarnException e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      System.out.println(what + ": " + (cause instanceof RemoteException remote
          ? remote.getClassName() : cause.getClass().getName()));
    }
  }
}
