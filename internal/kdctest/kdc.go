// Package kdctest runs a private MIT KDC on loopback for a test. It reads and changes nothing of the host's Kerberos.
//
//	kdc := kdctest.Start(t)
//	keytab := kdc.Keytab(t, "rm/localhost", "HTTP/localhost")
//	cache := kdc.Kinit(t, "alice")
package kdctest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Realm is the realm of every KDC but those from [StartRealm].
const Realm = "BOBBIN.TEST"

// T is the part of testing.TB that this package uses.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// KDC is a running KDC. Its principals are named without the realm.
type KDC struct {
	Dir     string // anyone may enter it, so that other Unix users can read Config
	Config  string // the krb5.conf of its clients
	Address string // TCP and UDP

	realm string
	stop  func()

	mu      sync.Mutex
	known   map[string]bool
	counter int
}

const clientConfig = `[libdefaults]
 default_realm = %[1]s
 dns_lookup_kdc = false
 dns_lookup_realm = false
 dns_canonicalize_hostname = false
 rdns = false
 udp_preference_limit = 1
[realms]
 %[1]s = {
  kdc = %[2]s
 }
[domain_realm]
 localhost = %[1]s
`

const serverConfig = `[kdcdefaults]
 kdc_listen = %[2]s
 kdc_tcp_listen = %[2]s
[realms]
 %[1]s = {
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
  max_life = 1d
  max_renewable_life = 7d
  supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal
 }
[dbmodules]
 %[1]s = {
  disable_last_success = true
  disable_lockout = true
 }
[logging]
 kdc = FILE:%[3]s/kdc.log
`

// Start starts a KDC with no principals, which ends with t or with the test process.
func Start(t T) *KDC {
	t.Helper()
	return StartRealm(t, Realm)
}

// StartRealm is Start for another realm.
func StartRealm(t T, realm string) *KDC {
	t.Helper()
	dir, err := os.MkdirTemp("", "bobbin-kdc-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return start(t, dir, realm)
}

// StartIn is Start with the KDC's files in a folder of the caller's.
func StartIn(t T, dir string) *KDC {
	t.Helper()
	return start(t, dir, Realm)
}

func start(t T, dir, realm string) *KDC {
	t.Helper()
	check(t, os.Chmod(dir, 0o755))
	k := &KDC{realm: realm, Dir: dir, Config: filepath.Join(dir, "krb5.conf"), known: map[string]bool{}}
	k.configure(t)
	k.run(t, "", "kdb5_util", "create", "-s", "-r", k.realm, "-P", "master")
	for tries := 1; !k.serve(t); tries++ { // another program may take the port first
		if tries == 5 {
			t.Fatalf("krb5kdc did not start:\n%s", k.Log())
		}
		k.configure(t)
	}
	t.Cleanup(k.Stop)
	return k
}

func (k *KDC) configure(t T) {
	t.Helper()
	probe, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	k.Address = probe.Addr().String()
	check(t, probe.Close())
	check(t, os.WriteFile(k.Config, fmt.Appendf(nil, clientConfig, k.realm, k.Address), 0o644))
	check(t, os.WriteFile(filepath.Join(k.Dir, "kdc.conf"), fmt.Appendf(nil, serverConfig, k.realm, k.Address, k.Dir), 0o600))
}

// serve starts the daemon and reports whether it came up.
func (k *KDC) serve(t T) bool {
	t.Helper()
	cmd := k.command(t, "krb5kdc", "-n")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // Pdeathsig fires when the thread that started the child ends
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // it ends only by our signal or by failing to bind
		close(exited)
	}()
	check(t, <-started)
	k.stop = func() {
		_ = cmd.Process.Kill() // it may have ended
		<-exited
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		if strings.Contains(k.Log(), "commencing operation") {
			return true
		}
		select {
		case <-exited:
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
	k.Stop()
	return false
}

// Stop makes the KDC unreachable. Keytabs can still be made.
func (k *KDC) Stop() { k.stop() }

// Log has a line for each ticket that was granted or refused.
func (k *KDC) Log() string {
	text, _ := os.ReadFile(filepath.Join(k.Dir, "kdc.log")) // absent until the first line
	return string(text)
}

// Env points MIT's tools and Bobbin at this KDC.
func (k *KDC) Env() []string { return []string{"KRB5_CONFIG=" + k.Config} }

// JavaOption points a JVM at this KDC.
func (k *KDC) JavaOption() string { return "-Djava.security.krb5.conf=" + k.Config }

// Admin runs kadmin.local commands, such as "modprinc -maxlife 5s alice" or "cpw -randkey rm/localhost".
func (k *KDC) Admin(t T, commands ...string) string {
	t.Helper()
	return k.run(t, strings.Join(commands, "\n")+"\n", "kadmin.local", "-r", k.realm)
}

// Keytab writes a new keytab with the current keys of the principals, and creates those that are missing.
func (k *KDC) Keytab(t T, principals ...string) string {
	t.Helper()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.counter++
	path := filepath.Join(k.Dir, fmt.Sprint(k.counter, ".keytab"))
	var commands []string
	for _, p := range principals {
		if !k.known[p] { // one that Admin has made stays as it is
			commands = append(commands, "addprinc -clearpolicy -randkey +requires_preauth "+p)
		}
		k.known[p] = true
		commands = append(commands, "ktadd -norandkey -k "+path+" "+p)
	}
	out := k.Admin(t, commands...)
	for _, p := range principals {
		if !strings.Contains(out, "Entry for principal "+p+" ") {
			t.Fatalf("no keys for %s:\n%s", p, out)
		}
	}
	return path
}

// Kinit logs a principal in, creating it if need be, and returns the path of a new ticket cache for KRB5CCNAME.
// The options are kinit's, such as "-l", "5s".
func (k *KDC) Kinit(t T, principal string, options ...string) string {
	t.Helper()
	keytab := k.Keytab(t, principal)
	cache := strings.TrimSuffix(keytab, "keytab") + "cache"
	k.run(t, "", "kinit", append(append([]string{"-k", "-t", keytab, "-c", cache}, options...), principal)...)
	return cache
}

func (k *KDC) command(t T, program string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + program) // not on an ordinary user's PATH
	}
	if err != nil {
		t.Fatalf("%s is missing: run `make prerequisites`", program)
	}
	cmd := exec.Command(path, args...)
	cmd.Env = append(k.Env(), "KRB5_KDC_PROFILE="+filepath.Join(k.Dir, "kdc.conf"), "KRB5CCNAME="+filepath.Join(k.Dir, "none"), "LC_ALL=C")
	return cmd
}

func (k *KDC) run(t T, input, program string, args ...string) string {
	t.Helper()
	cmd := k.command(t, program, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
