package conf

import (
	"strings"
	"time"
)

// SPNEGO on the web ports, and the cookie that follows it.
var (
	webLoginType     = String("hadoop.http.authentication.type", "simple")
	webFilters       = List("hadoop.http.filter.initializers", "org.apache.hadoop.http.lib.StaticUserWebFilter")
	WebPrincipal     = String("hadoop.http.authentication.kerberos.principal", "HTTP/_HOST@LOCALHOST")
	WebKeytab        = String("hadoop.http.authentication.kerberos.keytab", "${user.home}/hadoop.keytab")
	WebNameRules     = String("hadoop.http.authentication.kerberos.name.rules", "")
	WebOpenPaths     = List("hadoop.http.authentication.kerberos.endpoint.whitelist", "")
	WebSecretSource  = String("hadoop.http.authentication.signer.secret.provider", "file")
	WebSecretFile    = String("hadoop.http.authentication.signature.secret.file", "${user.home}/hadoop-http-auth-signature-secret")
	WebCookieLife    = Duration("hadoop.http.authentication.token.validity", 10*time.Hour, time.Second, AtLeast(time.Second))
	WebCookieIdle    = Duration("hadoop.http.authentication.token.max-inactive-interval", -time.Second, time.Second)
	WebCookieDomain  = String("hadoop.http.authentication.cookie.domain", "")
	WebCookiePersist = Bool("hadoop.http.authentication.cookie.persistent", false)
	WebTokens        = Bool("yarn.resourcemanager.webapp.delegation-token-auth-filter.enabled", true)

	// Each daemon's own stand in where the two above are not set.
	RMWebPrincipal = String("yarn.resourcemanager.webapp.spnego-principal", "")
	RMWebKeytab    = String("yarn.resourcemanager.webapp.spnego-keytab-file", "")
	NMWebPrincipal = String("yarn.nodemanager.webapp.spnego-principal", "")
	NMWebKeytab    = String("yarn.nodemanager.webapp.spnego-keytab-file", "")
)

// SPNEGO reports whether the web ports ask for Kerberos.
func SPNEGO(c *Config) bool { return isSPNEGO(webLoginType.Get(c)) }

func isSPNEGO(loginType string) bool {
	return strings.EqualFold(loginType, "kerberos") || strings.HasSuffix(loginType, ".server.KerberosAuthenticationHandler")
}

func isOtherWebLogin(_ *Config, s Setting) bool { return !isSPNEGO(trim(s.Value)) }
