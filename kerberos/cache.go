package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
)

// A ticketCache is what kinit leaves.
type ticketCache struct {
	owner   Principal
	tickets map[Principal]*ticket
}

// DefaultCache returns the name of the ticket cache that kinit would write, given the value of KRB5CCNAME.
func (c *Config) DefaultCache(fromEnvironment string) string {
	uid := strconv.Itoa(os.Getuid())
	name := cmp.Or(fromEnvironment, c.value("libdefaults default_ccache_name"), "/tmp/krb5cc_%{uid}")
	return strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir()).Replace(name)
}

func cachePath(name string) (string, error) {
	kind, path, typed := strings.Cut(name, ":")
	switch {
	case !typed || strings.Contains(kind, "/"):
		return name, nil
	case kind == "FILE":
		return path, nil
	case kind == "DIR" && strings.HasPrefix(path, ":"):
		return path[1:], nil
	case kind == "DIR":
		primary, _ := os.ReadFile(filepath.Join(path, "primary")) // without it, the default name
		return filepath.Join(path, cmp.Or(strings.TrimSpace(string(primary)), "tkt")), nil
	}
	return "", fmt.Errorf("the ticket cache %s is not a file, which Hadoop's clients need too; set KRB5CCNAME=FILE:/tmp/krb5cc_%d and run kinit", name, os.Getuid())
}

// parseCache reads versions 3 and 4 of MIT's format. gokrb5's reader allocates whatever a length claims.
func parseCache(data []byte) (*ticketCache, error) {
	r := &cacheReader{rest: data, ok: true}
	version := r.short()
	if version == 0x504 {
		r.bytes(int(r.short()))
	}
	owner, err := r.principal()
	cache := &ticketCache{owner, map[Principal]*ticket{}}
	for r.ok = r.ok && err == nil && (version == 0x503 || version == 0x504); r.ok && !r.rest.Empty(); {
		client, _ := r.principal()
		service, err := r.principal()
		t := &ticket{key: types.EncryptionKey{KeyType: int32(r.short())}}
		if version == 0x503 {
			r.short()
		}
		t.key.KeyValue = r.data()
		r.bytes(8) // the times of the login and of the start
		t.end = time.Unix(int64(r.long()), 0)
		r.bytes(9)    // the renewal's limit, and flags
		for range 2 { // addresses, and authorization data
			for n := r.long(); n > 0 && r.ok; n-- {
				r.short()
				r.data()
			}
		}
		encoded := r.data()
		r.data()
		// kinit also keeps notes here, which are no tickets.
		if _, bad := guarded(func() (any, error) { return nil, t.Unmarshal(encoded) }); bad == nil && err == nil && client == owner {
			t.stale, cache.tickets[service] = t.end, t
		}
	}
	if !r.ok {
		return nil, errors.New("it is not a ticket cache, or is cut short")
	}
	return cache, nil
}

type cacheReader struct {
	rest cryptobyte.String
	ok   bool
}

func (r *cacheReader) short() (n uint16) {
	r.ok = r.ok && r.rest.ReadUint16(&n)
	return n
}

func (r *cacheReader) long() (n uint32) {
	r.ok = r.ok && r.rest.ReadUint32(&n)
	return n
}

func (r *cacheReader) bytes(n int) (b []byte) {
	r.ok = r.ok && r.rest.ReadBytes(&b, n)
	return b
}

func (r *cacheReader) data() []byte { return r.bytes(int(r.long())) }

func (r *cacheReader) principal() (Principal, error) {
	name := types.PrincipalName{NameType: int32(r.long())}
	n := r.long()
	realm := string(r.data())
	for ; n > 0 && r.ok; n-- {
		name.NameString = append(name.NameString, string(r.data()))
	}
	return principalOf(name, realm)
}
