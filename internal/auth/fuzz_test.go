package auth

import (
	"testing"
	"time"
)

func FuzzCookies(f *testing.F) {
	f.Add("alice", "alice@REALM", "u=yarn&p=yarn&t=kerberos&e=9999999999999&s=")
	f.Add("bob&u=yarn", "b=c", "")
	c, now := &Cookies{secret: []byte("secret"), life: time.Hour}, time.UnixMilli(1)
	f.Fuzz(func(t *testing.T, name, principal, unsigned string) {
		if s, ok := c.Read(unsigned, now); ok {
			t.Errorf("%q logs in as %+v", unsigned, s)
		}
		c.Read(c.sign(unsigned), now) // as another daemon with the secret may write it
		if cookie := c.Issue(Session{User: name, Principal: principal}, now, true); cookie != nil {
			if s, ok := c.Read(cookie.Value, now); ok != (name != "") || s.User != name || s.Principal != principal {
				t.Errorf("%q reads as %+v, %v", cookie.Value, s, ok)
			}
		}
	})
}
