// Package client talks to a YARN cluster, whether its daemons are Bobbin's or
// Hadoop's.
//
//   - [Client] submits, watches and kills applications, and reads the cluster's state.
//   - [Admin] makes the calls of `yarn rmadmin`.
//   - [Master] is an application master's session: it asks for containers and
//     releases them, and outlasts a ResourceManager's restart or failover.
//   - [Nodes] starts and stops the containers that a master was granted.
//
// All of them call through a [Link], which reconnects and finds the active
// ResourceManager. Client and Admin are links themselves, so a method that has
// no helper here is one call away:
//
//	protocols.GetResourceTypeInfo.Call(ctx, c, &pb.GetAllResourceTypeInfoRequest{})
//
// Under Kerberos, [Login] uses the ticket that kinit has left, and package jobtokens
// gets the tokens that a submission must carry.
//
// A refusal keeps its Java class; test for one with the kinds in package yarnerr.
package client
