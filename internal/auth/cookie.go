package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-yarn/bobbin/conf"
)

// CookieName is the cookie in which Hadoop's servers remember a login.
const CookieName = "hadoop.auth"

// A Session is a web login.
type Session struct {
	User, Principal string
	ends            time.Time // zero until it has a cookie
}

// Cookies signs sessions as stock does, so that daemons of either kind that share a secret take each other's.
type Cookies struct {
	secret     []byte
	life, idle time.Duration // idle is not positive if there is no such limit
	domain     string
	persistent bool
}

func newCookies(cfg *conf.Config, log *slog.Logger) *Cookies {
	c := &Cookies{
		secret: []byte(rand.Text()), life: conf.WebCookieLife.Get(cfg), idle: conf.WebCookieIdle.Get(cfg),
		domain: conf.WebCookieDomain.Get(cfg), persistent: conf.WebCookiePersist.Get(cfg),
	}
	if conf.WebSecretSource.Get(cfg) != "file" {
		return c
	}
	path := conf.WebSecretFile.Get(cfg)
	secret, err := os.ReadFile(path)
	if err == nil && len(secret) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		if conf.WebSecretFile.IsSet(cfg) {
			log.Warn("signing web logins with a random secret, so they hold for this daemon alone", "file", path, "error", err)
		}
		return c
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o004 != 0 {
		log.Warn("whoever can read the web's secret can log in as anybody; run chmod o-r on it", "file", path)
	}
	c.secret = asJavaText(secret)
	return c
}

// asJavaText is what Java makes of bytes that it reads as UTF-8. Guides have operators fill the
// secret's file from /dev/urandom. Java replaces a sequence that is cut short as a whole.
func asJavaText(data []byte) []byte {
	text, _ := unicode.UTF8.NewDecoder().Bytes(data) // it replaces what it cannot read
	return text
}

func (c *Cookies) sign(text string) string {
	mac := hmac.New(sha256.New, c.secret)
	mac.Write([]byte(text))
	return text + "&s=" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Issue returns a session's cookie, or nil if it needs none or its names have no place in one.
func (c *Cookies) Issue(s Session, now time.Time, secure bool) *http.Cookie {
	if !s.ends.IsZero() && c.idle <= 0 || strings.Contains(s.User+s.Principal, "&") {
		return nil
	}
	if s.ends.IsZero() {
		s.ends = now.Add(c.life)
	}
	text := "u=" + s.User + "&p=" + s.Principal + "&t=kerberos"
	if c.idle > 0 {
		text += fmt.Sprint("&i=", now.Add(c.idle).UnixMilli())
	}
	cookie := &http.Cookie{
		Name: CookieName, Value: c.sign(fmt.Sprint(text, "&e=", s.ends.UnixMilli())), Quoted: true,
		Path: "/", Domain: c.domain, Secure: secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if c.persistent {
		cookie.Expires = s.ends
	}
	if cookie.Valid() != nil {
		return nil
	}
	return cookie
}

// Read returns the session in a cookie's value, if that is genuine and has not ended.
func (c *Cookies) Read(value string, now time.Time) (Session, bool) {
	text := value[:max(0, strings.LastIndex(value, "&s="))]
	if !hmac.Equal([]byte(value), []byte(c.sign(text))) {
		return Session{}, false
	}
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, "&") {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	at := func(name string) time.Time {
		ms, _ := strconv.ParseInt(fields[name], 10, 64) // a missing time is long past
		return time.UnixMilli(ms)
	}
	s := Session{User: fields["u"], Principal: fields["p"], ends: at("e")}
	// A daemon with the same secret may sign names that nothing has checked, under another type.
	checked := fields["t"] == "kerberos" || fields["t"] == "kerberos-dt"
	return s, checked && s.User != "" && now.Before(s.ends) && (fields["i"] == "" || now.Before(at("i")))
}
