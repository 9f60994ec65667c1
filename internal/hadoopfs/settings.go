package hadoopfs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
)

const (
	defaultNameNodePort = "8020"
	delegationTokenKind = "HDFS_DELEGATION_TOKEN"
)

// hdfsSettings are the client settings that all name services share.
type hdfsSettings struct {
	connectTimeout, callTimeout, datanodeTimeout time.Duration
	failover, reconnect, readRetry               backoff

	useDatanodeHostname bool
	replication         int
	blockSize           int64
}

func hdfsSettingsFrom(cfg *conf.Config) hdfsSettings {
	interval, window := conf.IPCConnectRetryInterval.Get(cfg), conf.HDFSReadRetryWindow.Get(cfg)
	return hdfsSettings{
		connectTimeout:      conf.IPCConnectTimeout.Get(cfg),
		callTimeout:         conf.IPCCallTimeout.Get(cfg),
		datanodeTimeout:     conf.HDFSSocketTimeout.Get(cfg),
		failover:            backoff{conf.HDFSFailovers.Get(cfg), conf.HDFSFailoverBase.Get(cfg), conf.HDFSFailoverMax.Get(cfg)},
		reconnect:           backoff{conf.IPCConnectRetries.Get(cfg), interval, interval},
		readRetry:           backoff{conf.HDFSReadRetries.Get(cfg), window / 2, 4 * window},
		useDatanodeHostname: conf.HDFSUseHostname.Get(cfg),
		replication:         conf.HDFSReplication.Get(cfg),
		blockSize:           conf.HDFSBlockSize.Get(cfg),
	}
}

// nameService finds the NameNodes behind the authority of an hdfs: URL.
func (p *Pool) nameService(authority string) (nameService, error) {
	if authority == "" {
		return nameService{}, errors.New("the hdfs: URL names no host, and " + conf.DefaultFS.Name() + " is not on HDFS")
	}
	name := strings.TrimSuffix(authority, ":"+defaultNameNodePort) // some clients add it to a name service
	members := conf.HDFSNameNodes.For(name).Get(p.cfg)
	if len(members) == 0 {
		addr := authority
		if _, _, err := net.SplitHostPort(addr); err != nil {
			addr += ":" + defaultNameNodePort
		}
		return nameService{name: authority, addrs: []string{addr}, active: p.activeIndex(""), retry: p.hdfs.reconnect}, nil
	}
	s := nameService{name: name, ha: true, active: p.activeIndex(name), retry: p.hdfs.failover}
	for _, member := range members {
		key := conf.HDFSNameNodeAddress.For(name + "." + member)
		addr := key.Get(p.cfg)
		if addr == "" {
			return nameService{}, fmt.Errorf("the name service %s lists the NameNode %s, but %s is not set", name, member, key.Name())
		}
		s.addrs = append(s.addrs, addr)
	}
	return s, nil
}

// token picks the user's delegation token for the name service, or nil. Without
// HA, a client files it under the NameNode's host name or its IP address.
func (h *hdfsFS) token(ctx context.Context) *hadooprpc.Token {
	if h.who.Credentials == nil {
		return nil
	}
	services := []string{"ha-hdfs:" + h.service.name, h.service.addrs[0]}
	if !h.service.ha && h.hasDelegationToken() {
		host, port, _ := net.SplitHostPort(h.service.addrs[0])
		ips, _ := net.DefaultResolver.LookupHost(ctx, host) // dialling reports a failure
		for _, ip := range ips {
			services = append(services, ip+":"+port)
		}
	}
	for _, service := range services {
		if t := h.who.Credentials.Select(delegationTokenKind, service); t != nil {
			return &hadooprpc.Token{Identifier: t.GetIdentifier(), Password: t.GetPassword()}
		}
	}
	return nil
}

func (h *hdfsFS) hasDelegationToken() bool {
	for _, t := range h.who.Credentials.Tokens {
		if t.GetKind() == delegationTokenKind {
			return true
		}
	}
	return false
}
