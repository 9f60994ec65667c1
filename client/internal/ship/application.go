// Package ship submits an application whose master is this same binary, and hands that master its orders.
// Jobs and services of `bobbin run` share it.
package ship

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// ApplicationType marks the applications that are submitted here.
const ApplicationType = "BOBBIN"

// Application is one that has an id, and is being made ready.
type Application struct {
	ID   ids.App
	User string
	RM   *client.Client

	cfg     *conf.Config
	cluster cluster
	largest *pb.Resource
	stage   *stage
}

// Begin reserves an id. Files will go to the staging folder, or with "" to the default one. log may be nil.
func Begin(ctx context.Context, cfg *conf.Config, staging string, log *slog.Logger) (*Application, error) {
	login, err := client.Login(cfg)
	if err != nil {
		return nil, err
	}
	a := &Application{
		cfg: cfg, User: cmp.Or(login.DoAs, login.User), RM: client.New(client.RMEndpoint(cfg, conf.RMAddress), login, log),
		cluster: cluster{Scheduler: client.RMEndpoint(cfg, conf.RMSchedulerAddress), NodeRetry: client.NodeRetry(cfg), Protection: login.Protection},
	}
	if a.ID, a.largest, err = a.RM.NewApplication(ctx); err == nil {
		a.stage, err = newStage(cfg, a.User, staging, a.ID)
	}
	if err != nil {
		a.RM.Close()
		return nil, err
	}
	return a, nil
}

// Close ends the connections, and leaves the application and its files as they are.
func (a *Application) Close() {
	a.stage.pool.Close()
	a.RM.Close()
}

// Abandon kills the application, if its submission has arrived.
func (a *Application) Abandon(ctx context.Context, why error) error {
	if err := a.RM.Kill(ctx, a.ID, "bobbin run: "+why.Error()); !yarnerr.ApplicationNotFound.Matches(err) {
		return err
	}
	return nil
}

// Unstage removes the files that were staged for this application alone.
func (a *Application) Unstage(ctx context.Context) error { return a.stage.remove(ctx) }

// Folder returns the URL of the application's own staging folder, which may not exist yet, or "" if nothing is staged.
func (a *Application) Folder() string {
	if a.stage.inPlace {
		return ""
	}
	return a.stage.appDir.String()
}

// Sweep removes the staging folders of the user's applications that have ended without removing their own.
// One that the ResourceManager does not know may be another cluster's, and stays.
func (a *Application) Sweep(ctx context.Context) {
	if a.stage.inPlace {
		return
	}
	entries, _ := a.stage.fs.List(ctx, a.stage.root.Path) // what is missed now is swept next time
	for _, entry := range entries {
		id, err := ids.ParseApp(entry.Name)
		if err != nil {
			continue
		}
		if report, err := a.RM.Application(ctx, id); err == nil && client.Ended(report) {
			_ = a.stage.fs.RemoveAll(ctx, a.stage.root.Join(entry.Name).Path)
		}
	}
}

// Task stages files and archives, each a local path or a URL with an optional #name, and
// describes a container that runs argv among them, with env's NAME=value pairs.
func (a *Application) Task(ctx context.Context, argv, env, files, archives []string) (*pb.ContainerLaunchContext, error) {
	resources, err := a.stage.resources(ctx, files, archives)
	return &pb.ContainerLaunchContext{LocalResources: resources, Command: []string{CommandLine(env, argv)}}, err
}

// Master describes an application's master.
type Master struct {
	Name, Queue, Label string // the last two may be empty
	Binary, Command    string // a local program, and the argument that makes it the master
	MemoryMB           int64
	Patient            bool // it waits for a ResourceManager however long that takes

	// Plan, as JSON, and Tasks come out of [TakePost].
	Plan  any
	Tasks []*pb.ContainerLaunchContext
}

// Submission stages the master, and returns what is to be submitted.
func (a *Application) Submission(ctx context.Context, m Master) (*pb.ApplicationSubmissionContext, error) {
	size, err := a.Size(ctx, m.MemoryMB, 1, nil)
	if err != nil {
		return nil, err
	}
	o := orders{Cluster: a.cluster, Plan: m.Plan, Tasks: len(m.Tasks)}
	if m.Patient {
		o.Cluster.Scheduler.Retry.MaxWait = client.Forever
	}
	env, err := o.environment(m.Tasks)
	if err != nil {
		return nil, err
	}
	binary, err := a.stage.binary(ctx, m.Binary)
	if err != nil {
		return nil, err
	}
	credentials, err := a.tokens(ctx)
	if err != nil {
		return nil, err
	}
	submission := &pb.ApplicationSubmissionContext{
		ApplicationId: a.ID.Proto(), ApplicationName: &m.Name, ApplicationType: new(ApplicationType), Resource: size,
		AmContainerSpec: &pb.ContainerLaunchContext{
			LocalResources: []*pb.StringLocalResourceMap{{Key: new("bobbin"), Value: binary}},
			Environment:    env,
			Tokens:         credentials,
			Command:        []string{CommandLine(nil, []string{"./bobbin", m.Command})},
		},
	}
	if m.Label != "" {
		submission.NodeLabelExpression = &m.Label
	}
	if m.Queue != "" {
		submission.Queue = &m.Queue
	}
	return submission, nil
}
