package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/internal/minicluster"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// This program is both the client and the master of an application that runs
// one command. Such a master is called unmanaged. One that runs in a container
// differs only in taking its token from [client.ContainerMasterToken].
func Example() {
	ctx := context.Background()
	cluster, err := minicluster.Start(nil) // a real program calls conf.Load
	check(err)
	defer func() { check(cluster.Stop()) }()
	cfg := cluster.Config

	login, err := client.Login(cfg)
	check(err)
	rm := client.New(client.RMEndpoint(cfg, conf.RMAddress), login, nil)
	defer rm.Close()
	app, token, err := rm.SubmitUnmanaged(ctx, &pb.ApplicationSubmissionContext{ApplicationName: new("example")})
	check(err)

	master := client.NewMaster(client.MasterOptions{
		Scheduler: client.RMEndpoint(cfg, conf.RMSchedulerAddress), NodeRetry: client.NodeRetry(cfg),
		Token: token, RPC: login,
	})
	defer master.Close()
	_, err = master.Register(ctx)
	check(err)
	master.Ask(client.Ask{Count: 1, Size: &pb.Resource{Memory: new(int64(256)), VirtualCores: new(int32(1))}})
	for pace, done := client.NewPace(time.Second), false; !done; check(pace.Wait(ctx)) {
		news, err := master.Allocate(ctx, 0)
		check(err)
		for _, c := range news.AllocatedContainers {
			_, err := master.Nodes.Start(ctx, c, &pb.ContainerLaunchContext{Command: []string{"exit 7"}})
			check(err)
		}
		for _, status := range news.CompletedContainerStatuses {
			fmt.Println("exit status", status.GetExitStatus())
			done = true
		}
	}
	check(master.Finish(ctx, pb.FinalApplicationStatus_APP_SUCCEEDED, ""))

	report, err := rm.Await(ctx, app, client.Ended)
	check(err)
	fmt.Println(report.GetYarnApplicationState())
	// Output:
	// exit status 7
	// FINISHED
}
