package renewal

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// reachKey matches the settings that say how to reach another cluster's NameNodes. The calls carry
// the ResourceManager's own identity, so a job has no say in the rest, such as files to read.
var reachKey = regexp.MustCompile(`^(hadoop\.rpc\.protection|dfs\.(nameservices|ha\.namenodes\..+|client\.failover\.proxy\.provider\..+|` +
	`namenode\.((rpc|https?)-address(\..+)?|kerberos\.principal(\.pattern)?)))$`)

// readSettings decodes a launch context's tokens_conf, which is a Configuration in Writable form.
func readSettings(encoded []byte) (map[string]string, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	r, settings := writable.NewReader(encoded), map[string]string{}
	length := func() int64 { // -1 stands for null
		if b := r.Fixed(4); len(b) == 4 {
			return max(0, int64(int32(binary.BigEndian.Uint32(b))))
		}
		return 0
	}
	for n := r.VLong(); n > 0 && r.Err() == nil; n-- {
		key, value := r.Text(), r.Text()
		for sources := length(); sources > 0 && r.Err() == nil; sources-- {
			r.Fixed(length())
		}
		if reachKey.MatchString(key) && !strings.Contains(value, "${") { // which would expand to a setting of ours
			settings[key] = value
		}
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("the settings for renewing tokens are malformed: %w", err)
	}
	return settings, nil
}
