package hadooprpc

import "github.com/bobbin-yarn/bobbin/hadooprpc/internal/digest"

// A DigestServer is the server's side of a DIGEST-MD5 login, for protocols other than Hadoop's RPC.
type DigestServer = digest.Server

// NewDigestServer starts a login that may end in any of qops: "auth", "auth-int" and "auth-conf".
func NewDigestServer(realm, uri string, qops []string) *DigestServer {
	return digest.NewServer(realm, uri, qops)
}
