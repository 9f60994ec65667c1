package conformance;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.PrivilegedAction;
import java.util.EnumSet;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterNodesRequest;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.util.ConverterUtils;

/** The cluster under test. Its stubs never retry, so a check sees each answer as it came. */
final class Cluster {
  private final Configuration conf;
  private final Coverage coverage = new Coverage();
  private final UserGroupInformation self;
  private final ApplicationClientProtocol client;

  Cluster(Configuration conf) throws IOException {
    this.conf = conf;
    self = UserGroupInformation.getCurrentUser();
    client = client(self);
  }

  Configuration conf() {
    return conf;
  }

  Coverage coverage() {
    return coverage;
  }

  String user() {
    return self.getShortUserName();
  }

  /** Returns the full path of the queue that the checks submit to. */
  String queue() {
    return conf.get("conformance.queue", "root.default");
  }

  /** Returns the size of a container of so many minimum allocations of memory. */
  Resource size(int units) {
    return Resource.newInstance(
        units * conf.getLong(YarnConfiguration.RM_SCHEDULER_MINIMUM_ALLOCATION_MB, 0), 1);
  }

  boolean enabled(String key) {
    return conf.getBoolean(key, false);
  }

  ApplicationClientProtocol client() {
    return client;
  }

  ApplicationClientProtocol client(UserGroupInformation user) {
    return connect(ApplicationClientProtocol.class, clientAddress(), user);
  }

  InetSocketAddress clientAddress() {
    return address(YarnConfiguration.RM_ADDRESS, YarnConfiguration.DEFAULT_RM_PORT);
  }

  InetSocketAddress schedulerAddress() {
    return address(
        YarnConfiguration.RM_SCHEDULER_ADDRESS, YarnConfiguration.DEFAULT_RM_SCHEDULER_PORT);
  }

  ResourceManagerAdministrationProtocol admin() {
    return admin(self);
  }

  ResourceManagerAdministrationProtocol admin(UserGroupInformation user) {
    return connect(
        ResourceManagerAdministrationProtocol.class,
        address(YarnConfiguration.RM_ADMIN_ADDRESS, YarnConfiguration.DEFAULT_RM_ADMIN_PORT),
        user);
  }

  ResourceTracker tracker() {
    return connect(
        ResourceTracker.class,
        address(
            YarnConfiguration.RM_RESOURCE_TRACKER_ADDRESS,
            YarnConfiguration.DEFAULT_RM_RESOURCE_TRACKER_PORT),
        self);
  }

  List<NodeReport> nodes(NodeState state) throws Exception {
    return client
        .getClusterNodes(GetClusterNodesRequest.newInstance(EnumSet.of(state)))
        .getNodeReports();
  }

  /** Returns a stub that logs in with the token, on a connection of its own. */
  <T> T connect(Class<T> protocol, InetSocketAddress address, Token token) {
    UserGroupInformation holder = UserGroupInformation.createRemoteUser("token-holder");
    holder.addToken(ConverterUtils.convertFromYarn(token, address));
    return connect(protocol, address, holder);
  }

  <T> T connect(Class<T> protocol, InetSocketAddress address, UserGroupInformation user) {
    PrivilegedAction<Object> stub = () -> YarnRPC.create(conf).getProxy(protocol, address, conf);
    return coverage.watch(protocol, user.doAs(stub));
  }

  private InetSocketAddress address(String key, int defaultPort) {
    return NetUtils.getConnectAddress(
        conf.getSocketAddr(key, "0.0.0.0:" + defaultPort, defaultPort));
  }
}
