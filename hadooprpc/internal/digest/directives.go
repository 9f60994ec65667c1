package digest

import (
	"errors"
	"fmt"
	"strings"
)

// maxMessageSize is the RFC's limit on a response; a challenge is smaller.
const maxMessageSize = 4096

const blanks = " \t\r\n"

// directives are a message's values by lower-case name.
type directives map[string]string

func (d directives) or(name, fallback string) string {
	if value, ok := d[name]; ok {
		return value
	}
	return fallback
}

// parseDirectives reads a comma list of name=value and name="value".
func parseDirectives(message []byte) (directives, error) {
	if len(message) > maxMessageSize {
		return nil, fmt.Errorf("DIGEST-MD5: a message of %d bytes is over the limit of %d", len(message), maxMessageSize)
	}
	d := directives{}
	for rest := string(message); ; {
		if rest = strings.TrimLeft(rest, blanks+","); rest == "" {
			return d, nil
		}
		name, after, ok := strings.Cut(rest, "=")
		if !ok {
			return nil, errors.New("DIGEST-MD5: a directive has no value")
		}
		name = strings.ToLower(strings.TrimRight(name, blanks))
		if _, repeated := d[name]; repeated {
			return nil, fmt.Errorf("DIGEST-MD5: directive %q is repeated", name)
		}
		if d[name], rest, ok = cutValue(strings.TrimLeft(after, blanks)); !ok {
			return nil, fmt.Errorf("DIGEST-MD5: directive %q has no closing quote", name)
		}
	}
}

func cutValue(s string) (value, rest string, ok bool) {
	if !strings.HasPrefix(s, `"`) {
		value, rest, _ = strings.Cut(s, ",")
		return strings.TrimRight(value, blanks), rest, true
	}
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '"':
			return b.String(), s[i+1:], true
		case s[i] == '\\' && i+1 < len(s):
			i++
		}
		b.WriteByte(s[i])
	}
	return "", "", false
}

func quote(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}
