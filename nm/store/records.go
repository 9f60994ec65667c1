package store

import (
	"encoding/json"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Proto is a protocol message within a record. Its bytes keep the fields that we do not know.
type Proto[M proto.Message] struct{ M M }

// Wrap returns a message as a record's field.
func Wrap[M proto.Message](m M) Proto[M] { return Proto[M]{m} }

// MarshalJSON implements json.Marshaler.
func (p Proto[M]) MarshalJSON() ([]byte, error) {
	data, err := proto.Marshal(p.M)
	if err != nil {
		return nil, err
	}
	return json.Marshal(data) // null for no message
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Proto[M]) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil || data == nil {
		return err
	}
	p.M = p.M.ProtoReflect().Type().New().Interface().(M)
	return proto.Unmarshal(data, p.M)
}

// Node is the record of the node itself.
type Node struct {
	ID            string  `json:"id"`
	ContainerKeys KeyPair `json:"containerKeys"`
	NMKeys        KeyPair `json:"nmKeys"`
}

// A KeyPair is a token key of the ResourceManager's, and the one before it.
type KeyPair struct {
	Current  Proto[*pb.MasterKey] `json:"current"`
	Previous Proto[*pb.MasterKey] `json:"previous"`
}

// App is the record of an application.
type App struct {
	User        string                           `json:"user"`
	ACLs        []Proto[*pb.ApplicationACLMap]   `json:"acls,omitempty"`
	Credentials []byte                           `json:"credentials"`
	LogWishes   Proto[*pb.LogAggregationContext] `json:"logWishes"`
	ServiceData map[string][]byte                `json:"serviceData,omitempty"` // the latest for each auxiliary service
	NMKeys      map[int32]Proto[*pb.MasterKey]   `json:"nmKeys,omitempty"`      // by attempt

	SystemCredentials []byte `json:"systemCredentials,omitempty"` // the ResourceManager's latest

	Kill  *Kill `json:"kill,omitempty"`  // set once it is to end
	Ended bool  `json:"ended,omitempty"` // all its containers have
}

// Container is the record of a container. Once it has ended, only the first fields are set.
type Container struct {
	Grant       Proto[*pb.ContainerTokenIdentifier] `json:"grant"`
	Request     []byte                              `json:"request,omitempty"` // a digest of the call that started it
	Headline    string                              `json:"headline,omitempty"`
	Diagnostics string                              `json:"diagnostics,omitempty"`
	ExitStatus  *int32                              `json:"exitStatus,omitempty"`

	Boot        string `json:"boot,omitempty"`
	Credentials []byte `json:"credentials,omitempty"`
	LocalRoot   string `json:"localRoot,omitempty"`
	LogRoot     string `json:"logRoot,omitempty"`
	// Launched says that Current may have been started, and its process record knows.
	Launched bool     `json:"launched,omitempty"`
	Current  *Version `json:"current,omitempty"`
	Previous *Version `json:"previous,omitempty"`
	Change   *Change  `json:"change,omitempty"`
	Kill     *Kill    `json:"kill,omitempty"`

	Retries       int32       `json:"retries,omitempty"`
	RecentRetries []time.Time `json:"recentRetries,omitempty"`

	Localizations []Proto[*pb.LocalizationStatus]     `json:"localizations,omitempty"`
	Wanted        []Proto[*pb.StringLocalResourceMap] `json:"wanted,omitempty"` // asked for while it ran, and not yet there
}

// A Version is a launch context, and the links to its resources.
type Version struct {
	Context  Proto[*pb.ContainerLaunchContext] `json:"context"`
	Links    map[string]string                 `json:"links,omitempty"`
	Counters string                            `json:"counters,omitempty"` // empty until it is localized
}

// A Change is a restart, re-initialization or rollback that has yet to happen.
type Change struct {
	Next     *Version `json:"next"`
	Fallback *Version `json:"fallback,omitempty"`
}

// A Kill is why a container or an application must end.
type Kill struct {
	Status   int32  `json:"status"`
	Reason   string `json:"reason"`
	Headline string `json:"headline,omitempty"`
}

// Resource is the record of an entry of the resource cache.
type Resource struct {
	Scheme     string `json:"scheme"`
	Authority  string `json:"authority,omitempty"`
	Path       string `json:"path"`
	Timestamp  int64  `json:"timestamp"`
	Type       int32  `json:"type"`
	Visibility int32  `json:"visibility"`
	Pattern    string `json:"pattern,omitempty"`

	User     string `json:"user,omitempty"`
	App      string `json:"app,omitempty"`
	LocalDir string `json:"localDir"`
	Size     int64  `json:"size"`
	Boot     string `json:"boot"`
}
