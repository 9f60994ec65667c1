package harness

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/bobbin-yarn/bobbin/client/jobtokens"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

//go:embed testdata/secureio/SecureIOUtils.java
var secureIOSource string

// kerberize returns what a cluster on a secure HDFS adds to its settings. Each daemon's keytab also holds HTTPPrincipal.
func (c *Cluster) kerberize(t T, untuned bool) Settings {
	t.Helper()
	k := c.HDFS.Kerberos
	if k == nil {
		return nil
	}
	if untuned {
		c.Hadoop = k.java(t, c.Hadoop)
	}
	c.Env = k.env(t, Me(t))
	return Settings{
		"yarn.resourcemanager.principal": realmOf(RMPrincipal),
		"yarn.resourcemanager.keytab":    k.Keytab(t, RMPrincipal, HTTPPrincipal),
		"yarn.nodemanager.principal":     realmOf(NMPrincipal),
		"yarn.nodemanager.keytab":        k.Keytab(t, NMPrincipal, HTTPPrincipal),
		"yarn.acl.enable":                "true",
		"yarn.admin.acl":                 "yarn," + Me(t),

		// The default lets everyone administer every application.
		"yarn.scheduler.capacity.root.acl_administer_queue": "yarn",
	}
}

// SPNEGO is the settings under which the daemons' web ports ask for a ticket. See Cluster.Web.
func (k *Kerberos) SPNEGO(t T) Settings {
	t.Helper()
	keys := k.Keytab(t, HTTPPrincipal)
	secret := keys + ".secret"
	Check(t, os.WriteFile(secret, []byte(rand.Text()), 0o600))
	if os.Geteuid() == 0 { // then an NM may run as yarn
		Check(t, errors.Join(os.Chown(keys, YarnUID, YarnUID), os.Chown(secret, YarnUID, YarnUID)))
	}
	return Settings{
		"hadoop.http.filter.initializers":                  "org.apache.hadoop.security.AuthenticationFilterInitializer",
		"hadoop.http.authentication.type":                  "kerberos",
		"hadoop.http.authentication.kerberos.principal":    realmOf(HTTPPrincipal),
		"hadoop.http.authentication.kerberos.keytab":       keys,
		"hadoop.http.authentication.signature.secret.file": secret,
	}
}

// shareFolders makes the folders in HDFS that the first of several users would otherwise make for itself alone.
func (c *Cluster) shareFolders(t T) {
	t.Helper()
	if c.HDFS.Kerberos == nil {
		return
	}
	fs, staging := c.HDFS.Client(t), c.Settings["yarn.app.mapreduce.am.staging-dir"]
	for _, dir := range []string{staging, staging + "/history/done_intermediate"} {
		Check(t, fs.MkdirAll(dir, 0o755))
		Check(t, fs.Chmod(dir, 0o1777))
	}
}

// As returns the secure cluster as a principal sees it: commands have its ticket cache, and calls its login.
// The principal is created if need be, with a home in HDFS.
func (c *Cluster) As(t T, principal string) *Cluster {
	t.Helper()
	as := *c
	as.Env = c.HDFS.Kerberos.env(t, principal)
	as.connect(t, principal)
	fs := c.HDFS.Client(t)
	Check(t, fs.MkdirAll("/user/"+principal, 0o700))
	Check(t, fs.Chown("/user/"+principal, principal, principal))
	return &as
}

// FileTokens gets the cluster's principal new tokens for HDFS and its KMS, which the RM may renew.
func (c *Cluster) FileTokens(t T) tokens.Credentials {
	t.Helper()
	cfg, err := c.Config(t).With(map[string]string{"hadoop.security.kerberos.ticket.cache.path": c.HDFS.Kerberos.Cache(t, c.Login.User)})
	Check(t, err)
	credentials, err := jobtokens.Get(context.Background(), cfg)
	Check(t, err)
	return credentials
}

// withSecureIO lets a stock NM read its own user's files under Kerberos, for which it would need libhadoop.
func (c *Cluster) withSecureIO(t T, cmd Cmd, confDir string) Cmd {
	t.Helper()
	source := filepath.Join(c.Dir, "secureio")
	WriteFile(t, filepath.Join(source, "SecureIOUtils.java"), secureIOSource)
	cmd.Args = slices.Insert(cmd.Args, 1, "-cp", Compile(t, source)+":"+confDir+":"+c.Hadoop.Lib()+"/*")
	return cmd
}
