package httpd_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
)

type settings = map[string]string

// pass sends "METHOD URL" with headers through a gate, to a handler that names the user.
func pass(t *testing.T, values settings, request string, headers ...string) *httptest.ResponseRecorder {
	cfg := conftest.New(t, values)
	authority, err := auth.New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	method, url, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, "http://rm:8088"+url, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	gate := httpd.NewGate(cfg, conf.RMWeb, authority, 8089)
	gate.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/stacks" || gate.AdmitsAdmin(w, r) {
			fmt.Fprint(w, "served ", httpd.User(r))
		}
	})).ServeHTTP(w, r)
	return w
}

const (
	browser = "User-Agent: Mozilla/5.0"
	alice   = `Cookie: hadoop.auth="u=alice&p=alice&t=simple&e=1&s=abc="`
)

func TestWhoIsLetThrough(t *testing.T) {
	anyOrigin := settings{conf.CORSEnabled.Name(): "true", conf.CORSMethods.Name(): "GET,PUT"}
	named := settings{conf.RMWeb.CORS.Name(): "true", conf.CORSMethods.Name(): "GET,PUT", conf.CORSOrigins.Name(): "http://*.example,regex:http://rm:.*"}
	hue := settings{"hadoop.proxyuser.hue.hosts": "*", "hadoop.proxyuser.hue.users": "alice"}
	closed, csrf := settings{conf.WebAnonymousReads.Name(): "false"}, settings{conf.RMWeb.CSRF.Name(): "true"}
	for name, c := range map[string]struct {
		settings settings
		request  string
		headers  []string
		want     string
	}{
		"a read without a name":      {nil, "GET /", nil, "200 served dr.who"},
		"a change without a name":    {nil, "POST /", nil, "401 user.name=YOUR_NAME"},
		"a static user of some rank": {settings{conf.WebAnonymousUser.Name(): "yarn"}, "PUT /", nil, "401 user.name"},
		"anonymous changes, waived":  {settings{conf.WebAnonymousChanges.Name(): "true"}, "PUT /", nil, "200 served dr.who"},
		"a change with a name":       {nil, "PUT /?user.name=bob@REALM", nil, "200 served bob"},
		"stock's cookie":             {nil, "PUT /", []string{alice}, "200 served alice"},
		"a name with a line in it":   {nil, "GET /?user.name=a%0Ab", nil, "400 control"},
		"our own page":               {nil, "PUT /", []string{alice, "Origin: http://rm:8088"}, "200 served alice"},
		"another site":               {nil, "POST /?user.name=bob", []string{"Origin: http://a.example"}, "403 another origin"},
		"a master's page":            {nil, "PUT /", []string{alice, "Origin: http://rm:8089"}, "403 another origin"},
		"a sandboxed page":           {anyOrigin, "PUT /", []string{alice, "Origin: null"}, "403 another origin"},
		"a change under CORS *":      {anyOrigin, "PUT /", []string{alice, "Origin: http://a.example"}, "403 another origin"},
		"a named origin":             {named, "PUT /", []string{alice, "Origin: http://a.example"}, "200 served alice"},
		"its other methods":          {named, "POST /", []string{alice, "Origin: http://a.example"}, "403 another origin"},
		"a name's look-alike":        {named, "PUT /", []string{alice, "Origin: http://a.example.org"}, "403 another origin"},
		"a master's page, named":     {named, "PUT /", []string{alice, "Origin: http://rm:8089"}, "403 another origin"},
		"a proxy user":               {hue, "PUT /?user.name=hue&doAs=alice", nil, "200 served alice"},
		"beyond its rights":          {hue, "GET /?user.name=hue&doAs=bob", nil, "403 not allowed to impersonate bob"},
		"doAs without a name":        {hue, "PUT /?doAs=alice", nil, "401 user.name"},
		"no anonymous reads":         {closed, "GET /", nil, "401 Authentication required"},
		"but for health":             {closed, "GET /healthz", nil, "200 served"},
		"no CSRF header":             {csrf, "PUT /ws/v1", []string{alice, browser}, "400 X-XSRF-Header"},
		"an empty CSRF header":       {csrf, "PUT /ws/v1", []string{alice, browser, "X-XSRF-Header: "}, "200 served"},
		"a program needs none":       {csrf, "PUT /ws/v1", []string{alice}, "200 served"},
		"stacks without a name":      {nil, "GET /stacks", nil, "401 administrators"},
		"stacks for a user":          {settings{conf.AdminACL.Name(): "ops"}, "GET /stacks", []string{alice}, "403 yarn.admin.acl"},
		"stacks for an admin":        {settings{conf.AdminACL.Name(): "alice"}, "GET /stacks", []string{alice}, "200 served"},
	} {
		w := pass(t, c.settings, c.request, c.headers...)
		if status, text, _ := strings.Cut(c.want, " "); fmt.Sprint(w.Code) != status || !strings.Contains(w.Body.String(), text) {
			t.Errorf("%s: got %d %s, want %s", name, w.Code, w.Body, c.want)
		}
	}
}

func TestWhatOtherOriginsAreTold(t *testing.T) {
	on := settings{conf.CORSEnabled.Name(): "true"}
	for origin, want := range map[string]string{"http://a.example": "GET,HEAD", "http://rm:8089": "", "null": ""} {
		if got := pass(t, on, "OPTIONS /", "Origin: "+origin).Header().Get("Access-Control-Allow-Methods"); got != want {
			t.Errorf("%s may use %q, want %q", origin, got, want)
		}
	}
	if got := pass(t, nil, "GET /", "Origin: http://a.example").Header().Get("Access-Control-Allow-Origin"); got != "" {
		t.Errorf("without CORS, %q may read", got)
	}
}

func TestANameIsRememberedUnlessAnotherPageSentIt(t *testing.T) {
	cookie := pass(t, nil, "OPTIONS /?user.name=a%26u%3Db").Header().Get("Set-Cookie")
	value, _, _ := strings.Cut(cookie, ";")
	if got := pass(t, nil, "PUT /", "Cookie: "+value).Body.String(); got != "served a&u=b" || !strings.Contains(cookie, "HttpOnly") {
		t.Errorf("with %s: %s", cookie, got)
	}
	if cookie := pass(t, nil, "GET /?user.name=eve", browser, "Accept: image/*").Header().Get("Set-Cookie"); cookie != "" {
		t.Errorf("an image set %s", cookie)
	}
}
