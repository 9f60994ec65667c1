package conformance;

import static conformance.Expect.assume;
import static conformance.Expect.equal;
import static conformance.Expect.fails;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.yarn.api.protocolrecords.GetAllResourceProfilesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetLabelsToNodesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewReservationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNodesToLabelsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetResourceProfileRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationDeleteRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationListRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationSubmissionRequest;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationUpdateRequest;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.InvalidLabelResourceRequestException;
import org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.AddToClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.BatchSaveFederationQueuePoliciesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.DeleteFederationApplicationRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.DeleteFederationQueuePoliciesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.DeregisterSubClusterRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.FederationQueueWeight;
import org.apache.hadoop.yarn.server.api.protocolrecords.GetSubClustersRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.QueryFederationQueuePoliciesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshServiceAclsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RemoveFromClusterNodeLabelsRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.ReplaceLabelsOnNodeRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.SaveFederationQueuePolicyRequest;
import org.apache.hadoop.yarn.util.Records;

/** The answers for features that are off by default. */
final class FeatureChecks extends Topic {
  @Check
  void reservationsAreOff() {
    assumeOff(YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE);
    List<Callable<?>> calls =
        List.of(
            () -> client().getNewReservation(GetNewReservationRequest.newInstance()),
            () -> client().submitReservation(Records.newRecord(ReservationSubmissionRequest.class)),
            () -> client().updateReservation(Records.newRecord(ReservationUpdateRequest.class)),
            () -> client().deleteReservation(Records.newRecord(ReservationDeleteRequest.class)),
            () ->
                client()
                    .listReservations(ReservationListRequest.newInstance(cluster().queue(), "")));
    calls.forEach(call -> fails(YarnException.class, "Reservation is not enabled", call));
  }

  @Check
  void resourceProfilesAreOff() {
    assumeOff(YarnConfiguration.RM_RESOURCE_PROFILES_ENABLED);
    fails(
        YARNFeatureNotEnabledException.class,
        "Resource profile is not enabled",
        () -> client().getResourceProfiles(GetAllResourceProfilesRequest.newInstance()));
    fails(
        YARNFeatureNotEnabledException.class,
        "Resource profile is not enabled",
        () -> client().getResourceProfile(GetResourceProfileRequest.newInstance("default")));
  }

  @Check
  void nodeLabelsAreOff() throws Exception {
    assumeOff(YarnConfiguration.NODE_LABELS_ENABLED);
    equal(
        "the labels",
        List.of(),
        client()
            .getClusterNodeLabels(GetClusterNodeLabelsRequest.newInstance())
            .getNodeLabelList());
    equal(
        "the nodes' labels",
        Map.of(),
        client().getNodeToLabels(GetNodesToLabelsRequest.newInstance()).getNodeToLabels());
    equal(
        "the labels' nodes",
        Map.of(),
        client().getLabelsToNodes(GetLabelsToNodesRequest.newInstance()).getLabelsToNodes());

    ResourceManagerAdministrationProtocol admin = cluster().admin();
    List<Callable<?>> changes =
        List.of(
            () ->
                admin.addToClusterNodeLabels(
                    AddToClusterNodeLabelsRequest.newInstance(
                        List.of(NodeLabel.newInstance("gpu")))),
            () ->
                admin.removeFromClusterNodeLabels(
                    RemoveFromClusterNodeLabelsRequest.newInstance(Set.of("gpu"))),
            () ->
                admin.replaceLabelsOnNode(
                    ReplaceLabelsOnNodeRequest.newInstance(
                        Map.of(NodeId.newInstance("localhost", 0), Set.of("gpu")))));
    changes.forEach(
        call -> fails(YarnException.class, "Node-label-based scheduling is disabled", call));
    Master master = master();
    fails(
        InvalidLabelResourceRequestException.class,
        "node label not enabled",
        () -> master.ask(master.anywhere().nodeLabelExpression("gpu")));
  }

  @Check
  void opportunisticAskGetsAGuaranteedContainer() throws Exception {
    assumeOff(YarnConfiguration.OPPORTUNISTIC_CONTAINER_ALLOCATION_ENABLED);
    Master master = master();
    master.ask(
        master
            .anywhere()
            .executionTypeRequest(
                ExecutionTypeRequest.newInstance(ExecutionType.OPPORTUNISTIC, true)));
    equal("the execution type", ExecutionType.GUARANTEED, master.nextGrant().getExecutionType());
  }

  @Check
  void placementConstraintsAreOff() throws Exception {
    String key = YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER;
    assume("disabled".equals(cluster().conf().get(key)), key + "=disabled");
    Master master = master();
    SchedulingRequest ask =
        SchedulingRequest.newBuilder()
            .priority(Priority.newInstance(1))
            .resourceSizing(ResourceSizing.newInstance(cluster().size(1)))
            .build();
    fails(
        YarnException.class,
        key,
        () -> master.send(master.request().schedulingRequests(List.of(ask))));
  }

  @Check
  void serviceAuthorizationIsOff() {
    assumeOff(CommonConfigurationKeysPublic.HADOOP_SECURITY_AUTHORIZATION);
    fails(
        YarnException.class,
        "Service Authorization (hadoop.security.authorization) not enabled",
        () -> cluster().admin().refreshServiceAcls(RefreshServiceAclsRequest.newInstance()));
  }

  @Check
  void federationBelongsToTheRouter() {
    ResourceManagerAdministrationProtocol admin = cluster().admin();
    var weight = FederationQueueWeight.newInstance("a:1", "a:1", "1");
    List<Callable<?>> calls =
        List.of(
            () -> admin.deregisterSubCluster(DeregisterSubClusterRequest.newInstance("a")),
            () -> admin.getFederationSubClusters(GetSubClustersRequest.newInstance()),
            () ->
                admin.saveFederationQueuePolicy(
                    SaveFederationQueuePolicyRequest.newInstance("root.a", weight, "")),
            () ->
                admin.batchSaveFederationQueuePolicies(
                    BatchSaveFederationQueuePoliciesRequest.newInstance(List.of())),
            () ->
                admin.listFederationQueuePolicies(
                    QueryFederationQueuePoliciesRequest.newInstance(1, 1, "a", List.of())),
            () ->
                admin.deleteFederationApplication(
                    DeleteFederationApplicationRequest.newInstance(App.UNKNOWN.toString())),
            () ->
                admin.deleteFederationPoliciesByQueues(
                    DeleteFederationQueuePoliciesRequest.newInstance(List.of("a"))));
    calls.forEach(call -> fails(YarnException.class, "Please call Router's", call));
  }

  private void assumeOff(String key) {
    assume(!cluster().enabled(key), key + "=false");
  }
}
