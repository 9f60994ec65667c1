package hadoopfs

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// lazy makes its value when it is first needed, and tries again after a failure.
type lazy[T any] struct {
	mu    sync.Mutex
	value *T
}

func (l *lazy[T]) get(build func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value == nil {
		value, err := build()
		if err != nil {
			return value, err
		}
		l.value = &value
	}
	return *l.value, nil
}

// Secure reports whether the cluster uses Kerberos.
func (p *Pool) Secure() bool { return auth.Secure(p.cfg) }

// loginFor says how who logs in to a server, given the token that who has for it, if any.
func (p *Pool) loginFor(who Identity, token *pb.Token, kind, server string) (hadooprpc.ClientOptions, error) {
	l := auth.ClientOptions(p.cfg)
	l.User = who.User
	switch {
	case token != nil:
		l.Token = &hadooprpc.Token{Identifier: token.GetIdentifier(), Password: token.GetPassword()}
		return l, nil
	case who.Credentials != nil && l.RefuseSimple:
		return l, denied(fmt.Sprintf("the job has no %s token for %s; its client must get one before it submits", kind, server))
	case who.Credentials != nil && who.User != "": // never with the process's own rights
		return l, nil
	}
	own, err := p.ownLogin.get(func() (hadooprpc.ClientOptions, error) { return auth.UserOptions(p.cfg) })
	switch {
	case err != nil || who.User == "" || who.User == own.User || who.User == own.DoAs:
		return own, err
	case own.Kerberos == nil:
		return l, nil
	}
	own.DoAs = who.User
	return own, nil
}

func (p *Pool) rpcLogin(who Identity, token *pb.Token, root Location) (hadooprpc.ClientOptions, error) {
	l, err := p.loginFor(who, token, hdfsTokenKind, root.String())
	l.Server = auth.ServerPrincipal(p.cfg, conf.HDFSPrincipal.Name())
	const never = time.Duration(math.MaxInt64 / 4)
	l.ConnectTimeout, l.Timeout = cmp.Or(conf.IPCConnectTimeout.Get(p.cfg), never), cmp.Or(max(conf.IPCCallTimeout.Get(p.cfg), 0), never)
	return l, err
}
