package conf

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Who may use the web ports.
var (
	WebAnonymousReads   = Bool("hadoop.http.authentication.simple.anonymous.allowed", true)
	WebAnonymousChanges = Bool("bobbin.web.allow-anonymous-changes", false)
	WebMonitoringAdmins = Bool("hadoop.security.instrumentation.requires.admin", false)
	WebLogs             = Bool("hadoop.http.logs.enabled", true)
	RESTSubmissions     = Bool("yarn.webapp.enable-rest-app-submissions", true)
	WebFrameGuard       = Bool("yarn.webapp.xfs-filter.enabled", true)
)

// Which other origins' scripts may use the web ports.
var (
	CORSEnabled = Bool("hadoop.http.cross-origin.enabled", false)
	CORSOrigins = List("hadoop.http.cross-origin.allowed-origins", "*", func(origins []string) error {
		_, err := OriginPattern(origins)
		return err
	})
	CORSMethods = List("hadoop.http.cross-origin.allowed-methods", "GET,POST,HEAD")
	CORSHeaders = List("hadoop.http.cross-origin.allowed-headers", "X-Requested-With,Content-Type,Accept,Origin")
	CORSMaxAge  = Int("hadoop.http.cross-origin.max-age", 1800)
)

// WebKeys are the settings that each daemon's web port has for itself.
type WebKeys struct {
	CORS, CSRF   Key[bool]
	CSRFHeader   Key[string]
	CSRFIgnores  Key[[]string]
	FrameOptions Key[string]
	Methods      Key[[]string] // a key of Dataproc's Hadoop
}

// The two daemons' own settings.
var (
	RMWeb = webKeys("yarn.resourcemanager.webapp.")
	NMWeb = webKeys("yarn.nodemanager.webapp.")
)

func webKeys(prefix string) WebKeys {
	return WebKeys{
		CORS:         Bool(prefix+"cross-origin.enabled", false),
		CSRF:         Bool(prefix+"rest-csrf.enabled", false),
		CSRFHeader:   String(prefix+"rest-csrf.custom-header", "X-XSRF-Header"),
		CSRFIgnores:  List(prefix+"rest-csrf.methods-to-ignore", "GET,OPTIONS,HEAD"),
		FrameOptions: String(prefix+"xfs-filter.xframe-options", "SAMEORIGIN"),
		Methods:      List(prefix+"methods-allowed", "ALL"),
	}
}

// The proxy to masters' pages.
var (
	// ProxyPort is where browsers get masters' pages; see [ProxyEndpoint].
	ProxyPort       = Int("bobbin.resourcemanager.proxy-port", 8089, Between(0, 65535))
	ProxyTimeout    = Duration("yarn.resourcemanager.proxy.connection.timeout", time.Minute, time.Millisecond, AtLeast(time.Duration(0)))
	ProxyHasTimeout = Bool("yarn.resourcemanager.proxy.timeout.enabled", true)
)

// ProxyEndpoint returns the port beside the ResourceManager's web port. Where
// that has been moved, others may share the host, so the default is any free port.
func ProxyEndpoint(c *Config) Endpoint {
	e := RMWebAddress.Endpoint(c)
	moved := e.Bind.Port != RMWebAddress.inForce(c).port
	e.Key, e.Bind.Port = ProxyPort.Name(), ProxyPort.Get(c)
	if moved && !ProxyPort.IsSet(c) {
		e.Bind.Port = 0
	}
	return e
}

// OriginPattern matches the listed origins. An entry is an origin, an origin
// with * for any text, or regex: and an expression. A bare * is left out.
func OriginPattern(origins []string) (*regexp.Regexp, error) {
	var choices []string
	for _, origin := range origins {
		if expression, ok := strings.CutPrefix(origin, "regex:"); ok {
			choices = append(choices, "(?:"+expression+")")
		} else if origin != "*" {
			choices = append(choices, strings.ReplaceAll(regexp.QuoteMeta(origin), `\*`, ".*"))
		}
	}
	pattern, err := regexp.Compile("^(?:" + strings.Join(choices, "|") + ")$")
	if err != nil {
		return nil, fmt.Errorf("an origin is not a regular expression: %w", err)
	}
	return pattern, nil
}
