package conformance;

import static conformance.Expect.equal;
import static conformance.Expect.holds;
import static conformance.Expect.only;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.yarn.api.protocolrecords.GetAllResourceTypeInfoRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterMetricsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterNodesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetQueueInfoRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetQueueUserAclsInfoRequest;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.api.records.QueueUserACLInfo;
import org.apache.hadoop.yarn.api.records.ResourceTypeInfo;
import org.apache.hadoop.yarn.api.records.YarnClusterMetrics;
import org.apache.hadoop.yarn.util.resource.Resources;

/** What the cluster tells about its nodes, queues and resources. */
final class ClusterChecks extends Topic {
  @Check
  void metricsAgreeWithTheNodes() throws Exception {
    YarnClusterMetrics metrics =
        client().getClusterMetrics(GetClusterMetricsRequest.newInstance()).getClusterMetrics();
    equal(
        "the active nodes",
        cluster().nodes(NodeState.RUNNING).size(),
        metrics.getNumActiveNodeManagers());
    equal(
        "the lost nodes", cluster().nodes(NodeState.LOST).size(), metrics.getNumLostNodeManagers());
    holds("there is an active node", metrics.getNumActiveNodeManagers() > 0);
    holds(
        "the active nodes are counted",
        metrics.getNumNodeManagers() >= metrics.getNumActiveNodeManagers());
  }

  @Check
  void nodeReportShowsAGrant() throws Exception {
    Container container = master().task().container();
    NodeReport node =
        only(
            "reports of the node",
            client().getClusterNodes(GetClusterNodesRequest.newInstance()).getNodeReports().stream()
                .filter(report -> report.getNodeId().equals(container.getNodeId()))
                .toList());
    equal("its state", NodeState.RUNNING, node.getNodeState());
    equal("its web address", container.getNodeHttpAddress(), node.getHttpAddress());
    holds("it has a rack", node.getRackName().startsWith("/"));
    holds("it has a container", node.getNumContainers() > 0);
    holds("the grant counts as used", Resources.fitsIn(container.getResource(), node.getUsed()));
    holds(
        "its use is within its size",
        node.getUsed().getMemorySize() <= node.getCapability().getMemorySize());
  }

  @Check
  void queueInfo() throws Exception {
    Master master = master();
    master.task();
    QueueInfo leaf = queue(cluster().queue(), true, false);
    equal("the path", cluster().queue(), leaf.getQueuePath());
    equal("the name", StringUtils.substringAfterLast(cluster().queue(), "."), leaf.getQueueName());
    equal("the state", QueueState.RUNNING, leaf.getQueueState());
    holds("its capacity is within its maximum", leaf.getCapacity() <= leaf.getMaximumCapacity());
    holds(
        "it is in use",
        leaf.getCurrentCapacity() > 0 && leaf.getQueueStatistics().getAllocatedContainers() > 0);
    holds(
        "it lists the application",
        leaf.getApplications().stream()
            .anyMatch(report -> report.getApplicationId().equals(master.app().id())));

    QueueInfo root = queue("root", false, true);
    equal("the root's capacity", 1f, root.getCapacity());
    equal("the applications, unasked", List.of(), root.getApplications());
    holds("the tree holds the queue", paths(root).anyMatch(cluster().queue()::equals));
    equal("the children, unasked", List.of(), queue("root", false, false).getChildQueues());
    equal("an unknown queue", null, queue("no-such-queue", false, false));
  }

  @Check
  void queueAclsAllowSubmitting() throws Exception {
    List<QueueUserACLInfo> acls =
        client().getQueueUserAcls(GetQueueUserAclsInfoRequest.newInstance()).getUserAclsInfoList();
    QueueUserACLInfo own =
        only(
            "entries for the queue",
            acls.stream().filter(acl -> acl.getQueueName().equals(cluster().queue())).toList());
    holds("the user may submit", own.getUserAcls().contains(QueueACL.SUBMIT_APPLICATIONS));
  }

  @Check
  void resourceTypesBeginWithMemoryAndCores() throws Exception {
    List<ResourceTypeInfo> types =
        client()
            .getResourceTypeInfo(GetAllResourceTypeInfoRequest.newInstance())
            .getResourceTypeInfo();
    Map<String, String> units =
        types.stream()
            .collect(Collectors.toMap(ResourceTypeInfo::getName, ResourceTypeInfo::getDefaultUnit));
    equal("the unit of memory", "Mi", units.get("memory-mb"));
    equal("the unit of cores", "", units.get("vcores"));
  }

  private QueueInfo queue(String name, boolean applications, boolean tree) throws Exception {
    return client()
        .getQueueInfo(GetQueueInfoRequest.newInstance(name, applications, tree, tree))
        .getQueueInfo();
  }

  private static Stream<String> paths(QueueInfo queue) {
    return Stream.concat(
        Stream.of(queue.getQueuePath()),
        queue.getChildQueues().stream().flatMap(ClusterChecks::paths));
  }
}
