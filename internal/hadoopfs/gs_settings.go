package hadoopfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

const (
	gsScope   = "https://www.googleapis.com/auth/cloud-platform"
	gsTimeout = time.Minute
)

// gsMode is the mode that Hadoop's connector reports for everything.
func gsMode(cfg *conf.Config) (fs.FileMode, error) {
	bits, err := strconv.ParseUint(conf.GSPermissions.Get(cfg), 8, 9)
	if err != nil {
		return 0, conf.GSPermissions.Errorf(cfg, "want three octal digits")
	}
	return fs.FileMode(bits), nil
}

// gsSpellings returns both names of a key of the login.
func gsSpellings(key string) (string, string) {
	return key, strings.Replace(key, "fs.gs.", "google.cloud.", 1)
}

func gsSetting(cfg *conf.Config, key conf.Key[string]) string {
	first, second := gsSpellings(key.Name())
	return cmp.Or(cfg.Get(first), cfg.Get(second))
}

func gsSecret(cfg *conf.Config, key conf.Key[string]) (string, error) {
	first, second := gsSpellings(key.Name())
	if value, err := secrets.Password(cfg, first); value != "" || err != nil {
		return value, err
	}
	return secrets.Password(cfg, second)
}

// gsAccess is what requests to Google Cloud Storage go out with.
type gsAccess struct {
	anonymous, own http.RoundTripper
	header         http.Header
}

func readGSAccess(cfg *conf.Config) (a gsAccess, _ error) {
	base := newTransport()
	base.Proxy = http.ProxyFromEnvironment
	a.anonymous = patient{base, gsTimeout}
	a.own, a.header = a.anonymous, http.Header{"Accept-Encoding": {"gzip"}} // or a compressed object comes unpacked
	tokens, err := gsTokens(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: a.anonymous}), cfg)
	if err != nil {
		return a, err
	}
	if tokens != nil {
		a.own = &oauth2.Transport{Source: tokens, Base: a.anonymous}
	}
	key, err := gsSecret(cfg, conf.GSEncryptionKey)
	if key == "" || err != nil {
		return a, err
	}
	hash, err := gsSecret(cfg, conf.GSEncryptionKeyHash)
	for name, value := range map[string]string{"Algorithm": "AES256", "Key": key, "Key-Sha256": hash} {
		a.header.Set("X-Goog-Encryption-"+name, value)
	}
	return a, err
}

// gsTokens returns nil where there is no login. Without a type, the other keys decide, as in the connector's second version.
func gsTokens(ctx context.Context, cfg *conf.Config) (oauth2.TokenSource, error) {
	first, second := gsSpellings("fs.gs.auth.impersonation.")
	for _, s := range append(cfg.Prefixed(first), cfg.Prefixed(second)...) {
		if strings.TrimSpace(s.Value) != "" {
			return nil, s.Errorf("%w", unsupported("impersonating a service account is not supported"))
		}
	}
	fromFile := func(key conf.Key[string], kind google.CredentialsType) (oauth2.TokenSource, error) {
		data, err := os.ReadFile(gsSetting(cfg, key))
		var found *google.Credentials
		if err == nil {
			found, err = google.CredentialsFromJSONWithType(ctx, data, kind, gsScope)
		}
		if err != nil {
			return nil, key.Errorf(cfg, "%v", err) // a missing key file must not pass for a missing object
		}
		return found.TokenSource, nil
	}
	switch kind := strings.ToUpper(gsSetting(cfg, conf.GSAuthType)); {
	case kind == "UNAUTHENTICATED", kind == "" && strings.EqualFold(gsSetting(cfg, conf.GSNoAuth), "true"):
		return nil, nil
	case kind == "SERVICE_ACCOUNT_JSON_KEYFILE", kind == "" && gsSetting(cfg, conf.GSKeyFile) != "":
		return fromFile(conf.GSKeyFile, google.ServiceAccount)
	case kind == "WORKLOAD_IDENTITY_FEDERATION_CREDENTIAL_CONFIG_FILE":
		return fromFile(conf.GSFederationFile, google.ExternalAccount)
	case kind == "USER_CREDENTIALS":
		secret, err := gsSecret(cfg, conf.GSClientSecret)
		refresh, refreshErr := gsSecret(cfg, conf.GSRefreshToken)
		user := oauth2.Config{ClientID: gsSetting(cfg, conf.GSClientID), ClientSecret: secret, Endpoint: google.Endpoint}
		return user.TokenSource(ctx, &oauth2.Token{RefreshToken: refresh}), cmp.Or(err, refreshErr)
	case kind == "COMPUTE_ENGINE":
		return google.ComputeTokenSource(""), nil
	case kind == "APPLICATION_DEFAULT", kind == "":
		return oauth2.ReuseTokenSource(nil, &defaultTokens{ctx: ctx}), nil
	default:
		return nil, conf.GSAuthType.Errorf(cfg, "%w", unsupported(kind+" is not supported"))
	}
}

// defaultTokens puts off the search for credentials, which may ask the metadata server, until they are used.
type defaultTokens struct {
	ctx    context.Context
	source lazy[oauth2.TokenSource]
}

func (d *defaultTokens) Token() (*oauth2.Token, error) {
	source, err := d.source.get(func() (oauth2.TokenSource, error) { return google.DefaultTokenSource(d.ctx, gsScope) })
	if err != nil {
		return nil, errors.New(err.Error()) // as above
	}
	return source.Token()
}
