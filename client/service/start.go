package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/client/internal/ship"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const (
	// MasterCommand is the argument with which the shipped binary must call [Master].
	MasterCommand = "service-master"
	// tag marks a service's application.
	tag = "bobbin-service"

	// A service ends only if its master fails this often within the window, or as often
	// as the cluster allows, which by default is twice.
	masterAttempts = 5
	masterWindow   = 10 * time.Second

	cleanupTimeout = 30 * time.Second
)

// Options say how a service's master is shipped.
type Options struct {
	Binary         string // the program that runs as the master
	MasterMemoryMB int64
	Staging        string       // a folder that all nodes can read; empty for the default
	Log            *slog.Logger // hears of waits for the ResourceManager; may be nil
}

// plan is what the master needs to know besides the components' launch contexts.
type plan struct {
	Name         string
	Folder       string // the URL of the application's staging folder, if it has one
	View, Modify string
	Secure       bool // callers must prove who they are
	Components   []part
}

// part is a component as the master knows it.
type part struct {
	Name         string
	Count        int
	Size         *pb.Resource
	Label        string
	Ports, Needs []string
}

// Start returns once the cluster has accepted the service.
func Start(ctx context.Context, cfg *conf.Config, spec *Spec, o Options) (ids.App, error) {
	app, err := ship.Begin(ctx, cfg, o.Staging, o.Log)
	if err != nil {
		return ids.App{}, err
	}
	defer app.Close()
	same, err := find(ctx, app.RM, app.User, spec.Name)
	if err != nil {
		return ids.App{}, err
	}
	if len(same) > 0 {
		return ids.App{}, fmt.Errorf("you already have a service called %s, as %s; stop it, or choose another name with --name", spec.Name, same[0])
	}
	app.Sweep(ctx)
	submission, err := spec.submission(ctx, cfg, app, o)
	if err == nil {
		err = app.RM.Submit(ctx, submission)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if submission != nil { // it may have arrived all the same
			err = errors.Join(err, app.Abandon(ctx, err))
		}
		return ids.App{}, errors.Join(err, app.Unstage(ctx))
	}
	return app.ID, nil
}

func (s *Spec) submission(ctx context.Context, cfg *conf.Config, app *ship.Application, o Options) (*pb.ApplicationSubmissionContext, error) {
	p := plan{Name: s.Name, Folder: app.Folder(), View: s.View, Modify: s.Modify, Secure: auth.Secure(cfg)}
	var tasks []*pb.ContainerLaunchContext
	for _, c := range s.Components {
		size, err := app.Size(ctx, c.MemoryMB, c.VCores, c.Resources)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.where, err)
		}
		task, err := app.Task(ctx, c.Command, c.Env, c.Files, c.Archives)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.where, err)
		}
		p.Components, tasks = append(p.Components, part{c.Name, c.Count, size, c.Label, c.Ports, c.Needs}), append(tasks, task)
	}
	submission, err := app.Submission(ctx, ship.Master{
		Name: s.Name, Queue: s.Queue, Label: s.Label, Binary: o.Binary, Command: MasterCommand, MemoryMB: o.MasterMemoryMB,
		Patient: true, Plan: p, Tasks: tasks,
	})
	if err != nil {
		return nil, err
	}
	submission.ApplicationTags = []string{tag}
	submission.KeepContainersAcrossApplicationAttempts = new(true)
	submission.MaxAppAttempts, submission.AttemptFailuresValidityInterval = new(int32(masterAttempts)), new(masterWindow.Milliseconds())
	// Only those who may see an application learn where its master is, and get a token for it.
	submission.AmContainerSpec.ApplicationAcls = []*pb.ApplicationACLMap{
		{AccessType: pb.ApplicationAccessType_APPACCESS_VIEW_APP.Enum(), Acl: new(either(s.View, s.Modify))},
		{AccessType: pb.ApplicationAccessType_APPACCESS_MODIFY_APP.Enum(), Acl: new(either(s.Modify))},
	}
	return submission, nil
}

// either returns an ACL that admits whom any of the given ones admits.
func either(acls ...string) string {
	var users, groups []string
	for _, acl := range acls {
		u, g, _ := strings.Cut(auth.ParseACL(acl).String(), " ")
		users, groups = append(users, u), append(groups, g)
	}
	if slices.Contains(users, "*") {
		return "*"
	}
	return auth.ParseACL(strings.Join(users, ",") + " " + strings.Join(groups, ",")).String()
}
