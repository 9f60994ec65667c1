package rm

import (
	"context"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// always gives every call of a method the same error, or with nil an empty reply.
func always[Req, Resp any](server *hadooprpc.Server, method hadooprpc.Method[Req, Resp], err error) {
	method.Handle(server, func(context.Context, *Req) (*Resp, error) { return nil, err })
}

// handleFeaturesOff answers clients as stock does with reservations and node labels off.
func handleFeaturesOff(server *hadooprpc.Server) {
	noReservations := yarnerr.General.Errorf("Reservation is not enabled. Please enable & try again")
	always(server, protocols.GetNewReservation, noReservations)
	always(server, protocols.SubmitReservation, noReservations)
	always(server, protocols.UpdateReservation, noReservations)
	always(server, protocols.DeleteReservation, noReservations)
	always(server, protocols.ListReservations, noReservations)

	always(server, protocols.GetClusterNodeLabels, nil)
	always(server, protocols.GetNodeToLabels, nil)
	always(server, protocols.GetLabelsToNodes, nil)
}

// handleFeaturesOff answers administrators as stock does with node labels, service ACLs and federation off.
func (s *adminService) handleFeaturesOff(server *hadooprpc.Server) {
	noLabels := wrapped(yarnerr.IO.Errorf("Node-label-based scheduling is disabled. Please check yarn.node-labels.enabled"))
	refuseAdmins(s, server, protocols.AddToClusterNodeLabels, noLabels)
	refuseAdmins(s, server, protocols.RemoveFromClusterNodeLabels, noLabels)
	refuseAdmins(s, server, protocols.ReplaceLabelsOnNodes, noLabels)

	always(server, protocols.RefreshServiceAcls,
		wrapped(yarnerr.IO.Errorf("Service Authorization (hadoop.security.authorization) not enabled.")))

	forRouters(server, protocols.DeregisterSubCluster)
	forRouters(server, protocols.GetFederationSubClusters)
	forRouters(server, protocols.SaveFederationQueuePolicy)
	forRouters(server, protocols.BatchSaveFederationQueuePolicies)
	forRouters(server, protocols.ListFederationQueuePolicies)
	forRouters(server, protocols.DeleteFederationApplication)
	forRouters(server, protocols.DeleteFederationPoliciesByQueues)
}

func refuseAdmins[Req, Resp any](s *adminService, server *hadooprpc.Server, method hadooprpc.Method[Req, Resp], err error) {
	forAdmins(s, server, method, func(context.Context, *Req) (*Resp, error) { return nil, err })
}

func forRouters[Req, Resp any](server *hadooprpc.Server, method hadooprpc.Method[Req, Resp]) {
	always(server, method, yarnerr.General.Errorf("It is not allowed to call the RM's %s. Please call Router's %[1]s.", method.Name))
}
