package store

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

// moody is a backend whose every commit takes a second and can be made to fail.
type moody struct {
	Memory
	fail  func([]Change) error
	sizes []int
}

func (m *moody) Commit(ctx context.Context, changes []Change) error {
	time.Sleep(time.Second)
	m.sizes = append(m.sizes, len(changes))
	if m.fail != nil {
		if err := m.fail(changes); err != nil {
			return err
		}
	}
	return m.Memory.Commit(ctx, changes)
}

type listener struct {
	stored    chan []error
	withdrawn chan []int
}

func (l listener) Stored(outcomes []error)         { l.stored <- outcomes }
func (l listener) Withdrawn(places []int, _ error) { l.withdrawn <- places }

func newStore(backend Backend) *Store { return New(backend, slog.New(slog.DiscardHandler)) }

func putApp(number int32) Write {
	id := ids.App{Cluster: 1, Number: number}
	return PutApp(id, &pb.ApplicationStateData{ApplicationSubmissionContext: &pb.ApplicationSubmissionContext{ApplicationId: id.Proto()}})
}

func TestWritesDuringACommitShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := new(moody)
		s, flushed := newStore(backend), make(chan []error)
		go s.Run(t.Context(), listener{stored: flushed}, nil) //nolint:errcheck // nothing fences it
		for i := range int32(4) {
			s.Queue([]Write{putApp(i)})
			synctest.Wait()
		}
		if first, second := <-flushed, <-flushed; len(first) != 1 || len(second) != 3 {
			t.Errorf("flushed %v, then %v", first, second)
		}
	})
}

func TestFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeouts := 2
		backend := &moody{fail: func(changes []Change) error {
			if timeouts--; timeouts >= 0 {
				return errors.New("timed out")
			}
			if slices.ContainsFunc(changes, func(c Change) bool { return strings.HasSuffix(c.Key, "_0002") }) {
				return ErrRefused
			}
			return nil
		}}
		s := newStore(backend)
		s.Queue([]Write{putApp(1), putApp(2), putApp(3)})
		if outcomes := s.Flush(t.Context()); !slices.Equal(outcomes, []error{nil, ErrRefused, nil}) {
			t.Errorf("outcomes are %v", outcomes)
		}
		if !slices.Equal(backend.sizes, []int{3, 3, 3, 1, 1, 1}) {
			t.Errorf("commits had %v changes", backend.sizes)
		}
	})
}

func TestWhileTheStoreIsUnavailableOptionalWritesFailAndOthersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := []error{errors.New("timed out"), ErrUnavailable, ErrUnavailable}
		s := newStore(&moody{fail: func([]Change) (err error) {
			if len(failures) > 0 {
				err, failures = failures[0], failures[1:]
			}
			return err
		}})
		heard := listener{make(chan []error), make(chan []int)}
		go s.Run(t.Context(), heard, nil) //nolint:errcheck // nothing fences it
		s.Queue([]Write{putApp(1).Optional(), putApp(2)})
		synctest.Wait()
		s.Queue([]Write{putApp(3), putApp(4).Optional()})
		if places := <-heard.withdrawn; !slices.Equal(places, []int{3}) { // the first may have been made
			t.Errorf("withdrew %v", places)
		}
		if s.Trouble() == nil {
			t.Error("no trouble is reported")
		}
		if outcomes := append(<-heard.stored, <-heard.stored...); !slices.Equal(outcomes, []error{nil, nil, nil, ErrUnavailable}) {
			t.Errorf("outcomes are %v", outcomes)
		}
		if state, _ := s.Load(t.Context()); len(state.Apps) != 3 || s.Trouble() != nil {
			t.Errorf("stored %v, with trouble %v", state.Apps, s.Trouble())
		}
	})
}

func TestLoadReturnsWhatWasStored(t *testing.T) {
	s, key := newStore(new(Memory)), tokens.NewKey(-7)
	attempt := ids.App{Cluster: 1, Number: 9999}.Attempt(1)
	s.Queue([]Write{
		PutEpoch(3), PutMasterKeys(key, nil), putApp(10000), putApp(9999), putApp(5), DeleteApp(ids.App{Cluster: 1, Number: 5}),
		PutAttempt(attempt, &pb.ApplicationAttemptStateData{AttemptId: attempt.Proto()}),
		PutDelegationKey(DelegationKey{key, time.UnixMilli(1234)}), PutDelegationSequence(8),
		PutDelegationToken(&pb.YARNDelegationTokenIdentifier{SequenceNumber: new(int32(8))}, time.UnixMilli(99)),
	})
	s.Flush(t.Context())
	state, err := s.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for what, ok := range map[string]bool{
		"epoch":        state.Epoch == 3,
		"master key":   state.MasterKeys.GetCurrentMasterKey().GetKeyId() == -7 && state.MasterKeys.NextMasterKey == nil,
		"applications": len(state.Apps) == 2 && AppID(state.Apps[0]) == attempt.App,
		"attempts":     len(state.Attempts[attempt.App]) == 1,
		"key":          slices.Equal(state.DelegationKeys[0].Key.Secret, key.Secret) && state.DelegationKeys[0].Expiry.UnixMilli() == 1234,
		"token":        state.DelegationSequence == 8 && state.DelegationTokens[0].GetRenewDate() == 99,
	} {
		if !ok {
			t.Errorf("wrong %s in %+v", what, state)
		}
	}
}

func FuzzLoadNamesABadRecord(f *testing.F) {
	for _, key := range []string{versionKey, rollKey, appSplits + "1/a/b", epochKey, masterKeysKey, delegationSequenceKey, delegationKeyPrefix, delegationTokenPrefix, appPrefix + "a", appPrefix + "a/b"} {
		f.Add(key, []byte{0xff})
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		state, err := newStore(&Memory{records: map[string][]byte{key: value}}).Load(t.Context())
		if err == nil {
			err = errors.Join(state.Damaged...)
		}
		keyOfFile(key)
		keyOfZnode(key)
		if err != nil && !strings.Contains(err.Error(), key) {
			t.Errorf("%v does not name %s", err, key)
		}
	})
}
