package kerberos

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

const slapdConf = `include %[1]s/core.schema
include %[1]s/cosine.schema
include %[1]s/nis.schema
TLSCertificateFile %[2]s/server.pem
TLSCertificateKeyFile %[2]s/server.pem
require authc
database ldif
directory %[2]s/data
suffix "dc=test"
rootdn "cn=reader,dc=test"
rootpw outer-secret
`

// seeAlso stands in for Active Directory's memberOf.
const entries = `dn: dc=test
objectClass: domain
dc: test

dn: uid=alice,dc=test
objectClass: account
objectClass: posixAccount
cn: Alice
uid: alice
uidNumber: 1001
gidNumber: 2001
homeDirectory: /none
seeAlso: cn=Night\2C Shift,dc=test

dn: cn=Analysts,dc=test
objectClass: groupOfNames
cn: Analysts
member: uid=alice,dc=test

dn: cn=staff,dc=test
objectClass: groupOfNames
cn: staff
member: cn=Analysts,dc=test

dn: cn=primary,dc=test
objectClass: posixGroup
cn: primary
gidNumber: 2001

dn: cn=further,dc=test
objectClass: posixGroup
cn: further
gidNumber: 2002
memberUid: alice
`

// startSlapd returns the URLs of a plain port and a TLS one, and the certificate of that.
func startSlapd(t *testing.T) (plain, secure, certificate string) {
	dir, schemas := harness.TempDir(t, "slapd"), "/etc/ldap/schema"
	if _, err := os.Stat(schemas); err != nil {
		schemas = "/etc/openldap/schema"
	}
	harness.Check(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
	config := harness.WriteFile(t, filepath.Join(dir, "slapd.conf"), fmt.Sprintf(slapdConf, schemas, dir))
	certificate = writePEM(t, filepath.Join(dir, "server.pem"))
	slapd := func(args ...string) harness.Cmd {
		return harness.Cmd{Args: append([]string{"/usr/sbin/slapd"}, args...), Dir: dir}
	}
	slapd("-T", "add", "-f", config, "-l", harness.WriteFile(t, filepath.Join(dir, "entries.ldif"), entries)).Run(t)
	addresses := []string{harness.FreeAddress(t), harness.FreeAddress(t)}
	plain, secure = "ldap://"+addresses[0], "ldaps://"+addresses[1]
	server := slapd("-d", "0", "-f", config, "-h", strings.ReplaceAll(plain+" "+secure, "localhost", "127.0.0.1")).Start(t)
	for _, address := range addresses {
		server.Await(t, "slapd", func() error {
			conn, err := net.Dial("tcp4", address)
			if err == nil {
				err = conn.Close()
			}
			return err
		})
	}
	return plain, secure, certificate
}

func TestGroupsFromLDAP(t *testing.T) {
	t.Parallel()
	plain, secure, certificate := startSlapd(t)
	passwords, err := filepath.Abs("../../internal/secrets/testdata/passwords.jceks")
	harness.Check(t, err)
	base := harness.Settings{
		"": conf.LDAPGroups, ".ldap.url": plain, ".ldap.base": "dc=test", ".ldap.bind.user": "cn=reader,dc=test", ".ldap.bind.password": "outer-secret",
		".ldap.search.filter.user": "(&(objectClass=account)(uid={0}))", ".ldap.search.filter.group": "(objectClass=groupOfNames)",
	}
	posix := func(prefix string) harness.Settings {
		return harness.Settings{
			prefix + ".ldap.search.filter.user": "(&(objectClass=posixAccount)(uid={0}))", prefix + ".ldap.search.filter.group": "(objectClass=posixGroup)",
			prefix + ".ldap.search.attr.member": "memberUid", prefix + ".ldap.posix.attr.uid.name": "uid",
		}
	}
	composite := posix(".provider.b").With(harness.Settings{"": conf.CompositeGroups, ".providers": "a,b", ".provider.a": conf.LDAPGroups, ".provider.b": conf.LDAPGroups})
	for _, c := range []struct {
		want    string
		changes harness.Settings
	}{
		{"Analysts", nil},
		{"Analysts;staff", harness.Settings{".ldap.search.group.hierarchy.levels": "3"}},
		{"Night, Shift", harness.Settings{".ldap.search.attr.memberof": "seeAlso"}},
		{"further;primary", posix("")},
		{"further", harness.Settings{".ldap.search.filter.group": "(memberUid={1})", ".ldap.group.search.filter.pattern": "userDN,uid"}},
		{"analysts", harness.Settings{"": conf.LDAPCasedGroups, ".ldap.conversion.rule": "to_lower"}},
		{"Analysts;further;primary", composite},
		{"Analysts", composite.With(harness.Settings{".providers.combined": "false"})},
		{"Analysts", harness.Settings{".ldap.url": "ldap://" + harness.FreeAddress(t) + "," + plain + "/dc=test", ".ldap.base": "", ".ldap.num.attempts.before.failover": "1"}},
		{"Analysts", harness.Settings{".ldap.bind.password": "wrong", ".ldap.bind.password.alias": "ssl.server.keystore.password"}},
		{"Analysts", harness.Settings{".ldap.url": secure, ".ldap.ssl.truststore": certificate}},
		{"", harness.Settings{".ldap.url": secure}},
		{"", harness.Settings{".ldap.bind.password": "wrong"}},
	} {
		values := harness.Settings{"hadoop.security.credential.provider.path": "jceks://file" + passwords}
		for key, value := range base.With(c.changes) {
			values[conf.GroupMapping.Name()+key] = value
		}
		var log strings.Builder
		authority, err := auth.New(conftest.New(t, values), slog.New(slog.NewTextHandler(&log, nil)))
		harness.Check(t, err)
		got := strings.Join(slices.Sorted(slices.Values(authority.User(t.Context(), "alice").Groups)), ";")
		if got != c.want || (got == "") != strings.Contains(log.String(), "cannot ask LDAP") || strings.Contains(log.String(), "wrong") {
			t.Errorf("%v: got %q, want %q; logged %s", c.changes, got, c.want, &log)
		}
		if groups := authority.User(t.Context(), "ali*").Groups; groups != nil {
			t.Errorf("a name acted as a pattern, and got %v", groups)
		}
	}
}

// writePEM writes the key and certificate of the tests' JKS store, which is for localhost.
func writePEM(t *testing.T, path string) string {
	own, err := secrets.Keystore(conftest.New(t, harness.Settings{
		"ssl.server.keystore.location": "../../internal/secrets/testdata/key.jks", "ssl.server.keystore.password": "outer-secret",
		"ssl.server.keystore.keypassword": "inner-secret",
	}), conf.TLSServer.Keystore, conf.TLSServer.KeystorePassword, conf.TLSServer.KeyPassword)
	harness.Check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(own().PrivateKey)
	harness.Check(t, err)
	return harness.WriteFile(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own().Certificate[0]}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}
