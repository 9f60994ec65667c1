package conformance;

import static conformance.Expect.assume;
import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.holds;
import static conformance.Expect.says;

import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.authorize.AccessControlList;
import org.apache.hadoop.security.authorize.AuthorizationException;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.ApplicationsRequestScope;
import org.apache.hadoop.yarn.api.protocolrecords.FailApplicationAttemptRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationAttemptReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationAttemptsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationsRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainerReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetContainersRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.MoveApplicationAcrossQueuesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SignalContainerRequest;
import org.apache.hadoop.yarn.api.protocolrecords.UpdateApplicationPriorityRequest;
import org.apache.hadoop.yarn.api.protocolrecords.UpdateApplicationTimeoutsRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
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

/** What a user without rights can see and do. */
final class AccessChecks extends Topic {
  private static final String STRANGER = "conformance-stranger";

  @Check
  void strangerSeesLittleAndChangesNothing() throws Exception {
    assumeAcls();
    Master master = master();
    App app = master.app();
    final ContainerId container = master.task().id();
    app.reach(YarnApplicationState.RUNNING);
    ApplicationClientProtocol stranger = as(STRANGER);

    ApplicationReport report = report(stranger, app);
    equal("the state", YarnApplicationState.RUNNING, report.getYarnApplicationState());
    equal("the host", "N/A", report.getHost());
    equal("the diagnostics", "N/A", report.getDiagnostics());
    equal(
        "the containers in use",
        -1,
        report.getApplicationResourceUsageReport().getNumUsedContainers());
    holds(
        "it is not listed as viewable",
        stranger
            .getApplications(GetApplicationsRequest.newInstance(ApplicationsRequestScope.VIEWABLE))
            .getApplicationList()
            .stream()
            .noneMatch(listed -> listed.getApplicationId().equals(app.id())));

    List<Callable<?>> looks =
        List.of(
            () ->
                stranger.getApplicationAttempts(
                    GetApplicationAttemptsRequest.newInstance(app.id())),
            () ->
                stranger.getApplicationAttemptReport(
                    GetApplicationAttemptReportRequest.newInstance(app.attempt(1))),
            () -> stranger.getContainers(GetContainersRequest.newInstance(app.attempt(1))),
            () -> stranger.getContainerReport(GetContainerReportRequest.newInstance(container)));
    looks.forEach(
        call ->
            fails(
                YarnException.class, "User " + STRANGER + " does not have privilege to see", call));
    List<Callable<?>> changes =
        List.of(
            () -> kill(stranger, app),
            () ->
                stranger.failApplicationAttempt(
                    FailApplicationAttemptRequest.newInstance(app.attempt(1))),
            () ->
                stranger.moveApplicationAcrossQueues(
                    MoveApplicationAcrossQueuesRequest.newInstance(app.id(), "any")),
            () ->
                stranger.updateApplicationPriority(
                    UpdateApplicationPriorityRequest.newInstance(
                        app.id(), Priority.newInstance(1))),
            () ->
                stranger.updateApplicationTimeouts(
                    UpdateApplicationTimeoutsRequest.newInstance(app.id(), Map.of())),
            () ->
                stranger.signalToContainer(
                    SignalContainerRequest.newInstance(
                        container, SignalContainerCommand.FORCEFUL_SHUTDOWN)));
    changes.forEach(
        call ->
            fails(YarnException.class, STRANGER + " cannot perform operation MODIFY_APP", call));
  }

  @Check
  void applicationsOwnListsLetOthersIn() throws Exception {
    assumeAcls();
    App app = unmanaged();
    var acls =
        Map.of(
            ApplicationAccessType.VIEW_APP,
            "conformance-viewer ",
            ApplicationAccessType.MODIFY_APP,
            "conformance-editor ");
    app.context().getAMContainerSpec().setApplicationACLs(acls);
    equal(
        "the lists that the master gets",
        acls,
        app.submit().master().register().registration().getApplicationACLs());
    app.reach(YarnApplicationState.RUNNING);
    equal("the host, to the viewer", "localhost", report(as("conformance-viewer"), app).getHost());
    fails(
        YarnException.class,
        "cannot perform operation MODIFY_APP",
        () -> kill(as("conformance-viewer"), app));
    kill(as("conformance-editor"), app);
    says(
        app.reach(YarnApplicationState.KILLED).getDiagnostics(),
        "killed by user conformance-editor");
  }

  @Check
  void mastersTokenGoesToTheOwnerOnly() throws Exception {
    App app = unmanaged().submit();
    app.master();
    equal("the token in a stranger's report", null, report(as(STRANGER), app).getAMRMToken());
  }

  @Check
  void strangerIsNoAdmin() {
    assumeAdminAcl();
    ResourceManagerAdministrationProtocol admin =
        cluster().admin(UserGroupInformation.createRemoteUser(STRANGER));
    List<Callable<?>> calls =
        List.of(
            () -> admin.refreshQueues(RefreshQueuesRequest.newInstance()),
            () -> admin.refreshNodes(RefreshNodesRequest.newInstance()),
            () -> admin.refreshNodesResources(RefreshNodesResourcesRequest.newInstance()),
            () -> admin.refreshAdminAcls(RefreshAdminAclsRequest.newInstance()),
            () ->
                admin.refreshUserToGroupsMappings(RefreshUserToGroupsMappingsRequest.newInstance()),
            () ->
                admin.refreshSuperUserGroupsConfiguration(
                    RefreshSuperUserGroupsConfigurationRequest.newInstance()),
            () -> admin.refreshClusterMaxPriority(RefreshClusterMaxPriorityRequest.newInstance()),
            () -> admin.updateNodeResource(UpdateNodeResourceRequest.newInstance(Map.of())),
            () ->
                admin.checkForDecommissioningNodes(
                    CheckForDecommissioningNodesRequest.newInstance()));
    calls.forEach(
        call ->
            fails(
                YarnException.class,
                "User " + STRANGER + " doesn't have permission to call",
                call));
  }

  @Check
  void strangerCannotActForAnother() {
    var proxy =
        UserGroupInformation.createProxyUser(
            cluster().user(), UserGroupInformation.createRemoteUser(STRANGER));
    fails(
        AuthorizationException.class,
        "User: " + STRANGER + " is not allowed to impersonate " + cluster().user(),
        () -> cluster().client(proxy).getNewApplication(GetNewApplicationRequest.newInstance()));
  }

  private void assumeAdminAcl() {
    assume(
        !new AccessControlList(cluster().conf().get(YarnConfiguration.YARN_ADMIN_ACL))
            .isAllAllowed(),
        "a yarn.admin.acl other than *");
  }

  private void assumeAcls() {
    assume(cluster().enabled(YarnConfiguration.YARN_ACL_ENABLE), "yarn.acl.enable");
    assumeAdminAcl();
  }

  private static ApplicationReport report(ApplicationClientProtocol client, App app)
      throws Exception {
    return client
        .getApplicationReport(GetApplicationReportRequest.newInstance(app.id()))
        .getApplicationReport();
  }

  private static Object kill(ApplicationClientProtocol client, App app) throws Exception {
    return client.forceKillApplication(KillApplicationRequest.newInstance(app.id()));
  }
}
