package store

import (
	"encoding/binary"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
)

// The keys are the paths that stock's ZooKeeper store uses below its root.
const (
	versionKey            = "RMVersionNode"
	epochKey              = "EpochNode"
	rollKey               = "BobbinNodeRoll" // ours alone; stock looks only at the names that it knows
	masterKeysKey         = "AMRMTokenSecretManagerRoot"
	appPrefix             = "RMAppRoot/"
	delegationKeyPrefix   = "RMDTSecretManagerRoot/RMDTMasterKeysRoot/DelegationKey_"
	delegationTokenPrefix = "RMDTSecretManagerRoot/RMDelegationTokensRoot/RMDelegationToken_"
	delegationSequenceKey = "RMDTSecretManagerRoot/RMDTSequentialNumber"
)

// Write stores or deletes one record. A protobuf is encoded when it is
// committed, so nothing that it points to may change after it is queued.
type Write struct {
	key      string
	record   proto.Message
	encoded  []byte // of a record that is no protobuf
	optional bool
}

// Optional returns the write as one that fails while the store is unavailable,
// where others wait. It suits a change that can be undone.
func (w Write) Optional() Write {
	w.optional = true
	return w
}

func (w Write) change() (Change, error) {
	if w.record == nil {
		return Change{w.key, w.encoded}, nil
	}
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, w.record)
	return Change{w.key, value}, err
}

// DelegationKey signs delegation tokens. It is kept until the last of them has expired.
type DelegationKey struct {
	Key    *tokens.Key
	Expiry time.Time
}

// PutEpoch stores the epoch that the next ResourceManager will take.
func PutEpoch(next int64) Write { return Write{key: epochKey, record: &pb.Epoch{Epoch: &next}} }

// PutMasterKeys stores the keys that sign masters' tokens. next may be nil.
func PutMasterKeys(current, next *tokens.Key) Write {
	return Write{key: masterKeysKey, record: &pb.AMRMTokenSecretManagerState{
		CurrentMasterKey: current.Proto(), NextMasterKey: next.Proto(),
	}}
}

// PutApp stores an application.
func PutApp(id ids.App, record *pb.ApplicationStateData) Write {
	return Write{key: DeleteApp(id).key, record: record}
}

// DeleteApp deletes an application, whose attempts must be deleted first.
func DeleteApp(id ids.App) Write { return Write{key: appPrefix + id.String()} }

// PutAttempt stores an attempt.
func PutAttempt(id ids.Attempt, record *pb.ApplicationAttemptStateData) Write {
	return Write{key: DeleteAttempt(id).key, record: record}
}

// DeleteAttempt deletes an attempt, if it was stored.
func DeleteAttempt(id ids.Attempt) Write {
	return Write{key: appPrefix + id.App.String() + "/" + id.String()}
}

// PutDelegationKey stores a delegation key.
func PutDelegationKey(k DelegationKey) Write {
	encoded := writable.AppendVLong(nil, int64(k.Key.ID))
	encoded = writable.AppendVLong(encoded, k.Expiry.UnixMilli())
	return Write{key: DeleteDelegationKey(k.Key.ID).key, encoded: writable.AppendBytes(encoded, k.Key.Secret)}
}

// DeleteDelegationKey deletes a delegation key.
func DeleteDelegationKey(id int32) Write {
	return Write{key: delegationKeyPrefix + strconv.Itoa(int(id))}
}

// PutDelegationToken stores a delegation token and the time by which it must be renewed.
func PutDelegationToken(id *pb.YARNDelegationTokenIdentifier, renewBy time.Time) Write {
	return Write{
		key:    DeleteDelegationToken(id.GetSequenceNumber()).key,
		record: &pb.RMDelegationTokenIdentifierData{TokenIdentifier: id, RenewDate: new(renewBy.UnixMilli())},
	}
}

// DeleteDelegationToken deletes the delegation token with that sequence number.
func DeleteDelegationToken(sequence int32) Write {
	return Write{key: delegationTokenPrefix + strconv.Itoa(int(sequence))}
}

// PutDelegationSequence stores the sequence number of the latest delegation token.
func PutDelegationSequence(sequence int32) Write {
	return Write{key: delegationSequenceKey, encoded: binary.BigEndian.AppendUint32(nil, uint32(sequence))}
}

// Roll sums up the nodes that were registered in an epoch, so that the next can tell when all are back.
type Roll struct {
	Epoch  int64
	Nodes  int64
	Digest uint64 // the sum of the FNV-1a hashes of their ids
}

// rollVersion is the first byte of a stored roll, whose fields follow in big-endian order.
const rollVersion = 1

// PutRoll stores the roll.
func PutRoll(roll Roll) Write {
	encoded, _ := binary.Append([]byte{rollVersion}, binary.BigEndian, roll) // its size is fixed
	return Write{key: rollKey, encoded: encoded}
}
