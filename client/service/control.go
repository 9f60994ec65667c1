package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// control is the master's one call. It takes a request and returns the Status, both as JSON.
// Hadoop's RPC gives it the cluster's logins and its protection.
var control = hadooprpc.Method[wrapperspb.BytesValue, wrapperspb.BytesValue]{
	Protocol: hadooprpc.Protocol{Name: "bobbin.Service", Version: 1}, Name: "control",
}

type request struct {
	Application string         // since another's master may have come to have the port
	Scale       map[string]int `json:",omitempty"`
	Stop        bool           `json:",omitempty"`
}

// guard says who may do what. It applies whether or not the ResourceManager checks ACLs.
type guard struct {
	authority    *auth.Authority
	owner        string
	view, modify auth.ACL
}

// check returns the caller's name, if they may make the request.
func (g *guard) check(ctx context.Context, req request) (string, error) {
	user := auth.User{Name: hadooprpc.CallerFrom(ctx).User}
	if user.Name != g.owner && (g.view.NamesGroups() || g.modify.NamesGroups()) {
		user = g.authority.User(ctx, user.Name)
	}
	switch {
	case user.Name == g.owner || g.modify.Allows(user):
	case req.Stop || req.Scale != nil:
		return "", hadooprpc.Remote(hadooprpc.ClassAccessControl, fmt.Errorf("%s may not change this service of %s's", user.Name, g.owner))
	case !g.view.Allows(user):
		return "", hadooprpc.Remote(hadooprpc.ClassAccessControl, fmt.Errorf("%s may not see this service of %s's", user.Name, g.owner))
	}
	return user.Name, nil
}

// newServer takes the key with which the ResourceManager signs clients' tokens. It has one only under Kerberos.
func (m *master) newServer(cfg *conf.Config, owner string, key []byte) (*hadooprpc.Server, error) {
	authority, err := auth.New(cfg, m.log)
	if err != nil {
		return nil, err
	}
	g := &guard{authority, owner, auth.ParseACL(m.plan.View), auth.ParseACL(m.plan.Modify)}
	options := hadooprpc.ServerOptions{Protection: m.post.Protection, MaxFrameSize: MaxFileBytes, Log: m.log}
	switch {
	case len(key) > 0:
		options.RequireToken, options.Tokens = true, m.login(&tokens.Key{Secret: key})
		options.ShortName = authority.ShortName
	case m.plan.Secure:
		return nil, errors.New("the ResourceManager gave no key for clients' tokens, though Kerberos is on")
	}
	server := hadooprpc.NewServer(options)
	control.Handle(server, func(ctx context.Context, body *wrapperspb.BytesValue) (*wrapperspb.BytesValue, error) {
		var req request
		if err := json.Unmarshal(body.GetValue(), &req); err != nil {
			return nil, err
		}
		user, err := g.check(ctx, req)
		if err == nil {
			err = m.obey(ctx, user, req)
		}
		if err != nil {
			return nil, err
		}
		reply, err := json.Marshal(m.status())
		return wrapperspb.Bytes(reply), err
	})
	return server, nil
}

func (m *master) login(key *tokens.Key) func([]byte) (hadooprpc.TokenLogin, error) {
	return func(identifier []byte) (hadooprpc.TokenLogin, error) {
		var id pb.ClientToAMTokenIdentifier
		if proto.Unmarshal(identifier, &id) != nil || ids.AttemptFromProto(id.GetAppAttemptId()) != m.attempt {
			return hadooprpc.TokenLogin{}, fmt.Errorf("this is no token for the master of %s", m.attempt)
		}
		return hadooprpc.TokenLogin{Password: key.Password(identifier), User: id.GetClientName()}, nil
	}
}

func (m *master) obey(ctx context.Context, user string, req request) error {
	switch {
	case req.Application != m.attempt.App.String():
		return fmt.Errorf("this is the master of %s", m.attempt.App)
	case req.Scale != nil:
		m.log.Info("scaling", "user", user, "counts", req.Scale)
		return m.scale(ctx, req.Scale)
	case req.Stop:
		m.log.Info("stopping", "user", user)
		select {
		case m.stop <- user:
		default: // someone else was first
		}
	}
	return nil
}

// scale stores the new counts before it acts on them.
func (m *master) scale(ctx context.Context, changes map[string]int) error {
	m.scaling.Lock()
	defer m.scaling.Unlock()
	counts := m.status().Counts
	for name, count := range changes {
		if _, known := counts[name]; !known {
			return fmt.Errorf("no component is called %q; there are %s", name, strings.Join(slices.Sorted(maps.Keys(counts)), ", "))
		}
		counts[name] = count
	}
	if err := checkCounts(counts); err != nil {
		return err
	}
	warning := ""
	switch err := m.folder.writeCounts(context.WithoutCancel(ctx), counts); {
	case errors.Is(err, hadoopfs.ErrInvalidToken): // for good, and the next master cannot read outdated counts either
		warning = "the service's tokens have expired, so a new master will not know these counts"
	case err != nil:
		return fmt.Errorf("nothing has changed, since the counts cannot be stored: %w", err)
	}
	m.change(func(r *roster, _ time.Time) {
		r.scale(counts)
		m.warning = warning
	})
	return nil
}

func (m *master) status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.roster.status(time.Now())
	s.Name, s.Application, s.Warning = m.plan.Name, m.attempt.App.String(), m.warning
	return s
}
