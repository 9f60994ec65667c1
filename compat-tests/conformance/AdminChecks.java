package conformance;

import static conformance.Expect.equal;
import static conformance.Expect.fails;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.DecommissionType;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.ResourceOption;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.CheckForDecommissioningNodesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshAdminAclsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshClusterMaxPriorityRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshNodesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshNodesResourcesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshSuperUserGroupsConfigurationRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshUserToGroupsMappingsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.UpdateNodeResourceRequest;

/** The admin port, as far as it can be checked without changing the ResourceManager's files. */
final class AdminChecks extends Topic {
  @Check(alone = true)
  void refreshesLeaveARunningApplicationAlone() throws Exception {
    Master master = master();
    final Task task = master.task().idle();
    final int nodes = cluster().nodes(NodeState.RUNNING).size();
    ResourceManagerAdministrationProtocol admin = cluster().admin();
    admin.refreshQueues(RefreshQueuesRequest.newInstance());
    admin.refreshNodes(RefreshNodesRequest.newInstance(DecommissionType.GRACEFUL, 60));
    admin.refreshNodes(RefreshNodesRequest.newInstance());
    admin.refreshNodesResources(RefreshNodesResourcesRequest.newInstance());
    admin.refreshAdminAcls(RefreshAdminAclsRequest.newInstance());
    admin.refreshUserToGroupsMappings(RefreshUserToGroupsMappingsRequest.newInstance());
    admin.refreshSuperUserGroupsConfiguration(
        RefreshSuperUserGroupsConfigurationRequest.newInstance());
    admin.refreshClusterMaxPriority(RefreshClusterMaxPriorityRequest.newInstance());

    equal(
        "the decommissioning nodes",
        Set.of(),
        admin
            .checkForDecommissioningNodes(CheckForDecommissioningNodesRequest.newInstance())
            .getDecommissioningNodes());
    equal("the running nodes", nodes, cluster().nodes(NodeState.RUNNING).size());
    master.task();
    equal("the container's state", ContainerState.RUNNING, task.status().getState());
  }

  @Check
  void groupsComeFromTheSystem() throws Exception {
    equal("root's first group", "root", cluster().admin().getGroupsForUser("root")[0]);
    equal(
        "an unknown user's groups",
        List.of(),
        List.of(cluster().admin().getGroupsForUser("no-such-user")));
  }

  @Check(alone = true)
  void nodeIsResizedAndTold() throws Exception {
    FakeNode node = fakeNode();
    ResourceOption larger = ResourceOption.newInstance(cluster().size(3), -1);
    fails(
        YarnException.class,
        "unrecognized node",
        () ->
            cluster()
                .admin()
                .updateNodeResource(
                    UpdateNodeResourceRequest.newInstance(
                        Map.of(node.id(), larger, NodeId.newInstance("localhost", 1), larger))));
    equal(
        "the size after a refused update",
        cluster().size(2),
        node.reach(NodeState.RUNNING).getCapability());

    cluster()
        .admin()
        .updateNodeResource(UpdateNodeResourceRequest.newInstance(Map.of(node.id(), larger)));
    node.awaitOrder("the new size", response -> cluster().size(3).equals(response.getResource()));
    equal(
        "the size in the report", cluster().size(3), node.reach(NodeState.RUNNING).getCapability());
  }
}
