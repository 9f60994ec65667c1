package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// State is what earlier ResourceManagers left. The zero value is a first start.
type State struct {
	Epoch              int64 // the one to take
	MasterKeys         *pb.AMRMTokenSecretManagerState
	Apps               []*pb.ApplicationStateData                    // oldest first
	Attempts           map[ids.App][]*pb.ApplicationAttemptStateData // oldest first
	DelegationKeys     []DelegationKey
	DelegationTokens   []*pb.RMDelegationTokenIdentifierData
	DelegationSequence int32
}

// Load reads and decodes every record.
func (s *Store) Load(ctx context.Context) (*State, error) {
	records, err := s.backend.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the state store: %w", err)
	}
	state := &State{Attempts: map[ids.App][]*pb.ApplicationAttemptStateData{}}
	for _, key := range slices.Sorted(maps.Keys(records)) {
		if err := state.add(key, records[key]); err != nil {
			return nil, fmt.Errorf("read %s in the state store: %w", key, err)
		}
	}
	slices.SortFunc(state.Apps, func(a, b *pb.ApplicationStateData) int { return AppID(a).Compare(AppID(b)) })
	return state, nil
}

// AppID returns the id of a stored application.
func AppID(record *pb.ApplicationStateData) ids.App {
	return ids.AppFromProto(record.GetApplicationSubmissionContext().GetApplicationId())
}

func (s *State) add(key string, value []byte) (err error) {
	switch {
	case key == epochKey:
		var epoch pb.Epoch
		err = proto.Unmarshal(value, &epoch)
		s.Epoch = epoch.GetEpoch()
	case key == masterKeysKey:
		s.MasterKeys = new(pb.AMRMTokenSecretManagerState)
		err = proto.Unmarshal(value, s.MasterKeys)
	case key == delegationSequenceKey:
		_, err = binary.Decode(value, binary.BigEndian, &s.DelegationSequence)
	case strings.HasPrefix(key, delegationKeyPrefix):
		r := writable.NewReader(value)
		id, expiry, secret := r.VLong(), r.VLong(), r.Bytes()
		s.DelegationKeys = append(s.DelegationKeys, DelegationKey{&tokens.Key{ID: int32(id), Secret: secret}, time.UnixMilli(expiry)})
		err = r.Err()
	case strings.HasPrefix(key, delegationTokenPrefix):
		token := new(pb.RMDelegationTokenIdentifierData)
		s.DelegationTokens = append(s.DelegationTokens, token)
		err = proto.Unmarshal(value, token)
	case strings.HasPrefix(key, appPrefix) && strings.Count(key, "/") == 1:
		app := new(pb.ApplicationStateData)
		s.Apps = append(s.Apps, app)
		err = proto.Unmarshal(value, app)
	case strings.HasPrefix(key, appPrefix):
		attempt := new(pb.ApplicationAttemptStateData)
		err = proto.Unmarshal(value, attempt)
		app := ids.AttemptFromProto(attempt.GetAttemptId()).App
		s.Attempts[app] = append(s.Attempts[app], attempt)
	}
	return err
}
