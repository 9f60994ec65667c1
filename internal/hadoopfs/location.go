package hadoopfs

import (
	"net"
	"path"
	"strconv"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Location is a Hadoop URL. As in Hadoop's Path, nothing in it is
// percent-encoded.
type Location struct {
	Scheme    string // lower case; empty for the default file system
	Authority string // a host, host:port or name service; may be empty
	Path      string
}

// ParseLocation splits "hdfs://host:8020/a", "file:/a" or a bare path.
func ParseLocation(s string) Location {
	var l Location
	s = strings.TrimSpace(s)
	if scheme, rest, ok := strings.Cut(s, ":"); ok && !strings.Contains(scheme, "/") {
		l.Scheme, s = strings.ToLower(scheme), rest
	}
	if rest, ok := strings.CutPrefix(s, "//"); ok {
		l.Authority, s, _ = strings.Cut(rest, "/")
		s = "/" + s
	}
	l.Path = path.Clean(s)
	return l
}

// LocationFromProto converts the URL of a local resource.
func LocationFromProto(u *pb.URL) Location {
	l := Location{Scheme: strings.ToLower(u.GetScheme()), Authority: u.GetHost(), Path: path.Clean(u.GetFile())}
	if u.GetPort() > 0 {
		l.Authority += ":" + strconv.Itoa(int(u.GetPort()))
	}
	return l
}

// Proto converts l for a local resource.
func (l Location) Proto() *pb.URL {
	u := &pb.URL{Scheme: &l.Scheme, File: &l.Path, Port: new(int32(-1))}
	host := l.Authority
	if _, port, err := net.SplitHostPort(host); err == nil {
		if n, err := strconv.ParseUint(port, 10, 16); err == nil {
			host, u.Port = strings.TrimSuffix(host, ":"+port), new(int32(n))
		}
	}
	if host != "" {
		u.Host = &host
	}
	return u
}

// Join returns the location of something below l.
func (l Location) Join(elem ...string) Location {
	l.Path = path.Join(l.Path, path.Join(elem...))
	return l
}

// String spells l as Hadoop does.
func (l Location) String() string {
	s := l.Path
	if l.Authority != "" {
		s = "//" + l.Authority + s
	}
	if l.Scheme != "" {
		s = l.Scheme + ":" + s
	}
	return s
}
