package store

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// A large cluster has stock split off the last one to four digits of a name,
// so that no node has too many children. All five forms may stand side by side.
const (
	maxSplit     = 4
	appSplits    = appPrefix + "HIERARCHIES/"
	tokensFolder = delegationFolder + "/RMDelegationTokensRoot/"

	appNamePrefix, attemptNamePrefix = "application_", "appattempt_"
)

// fixedZnodes returns the nodes that stock makes at its start.
func fixedZnodes() []string {
	nodes := []string{
		path.Dir(appPrefix), path.Dir(appSplits), delegationFolder, path.Dir(delegationKeyPrefix), path.Dir(tokensFolder),
		delegationSequenceKey, masterKeysKey, "ReservationSystemRoot", "ProxyCARoot",
	}
	for split := 1; split <= maxSplit; split++ {
		nodes = append(nodes, appSplits+strconv.Itoa(split), tokensFolder+strconv.Itoa(split))
	}
	return nodes
}

// splits says how many digits new applications' and tokens' names are split at.
type splits struct{ apps, tokens int }

// znodeOf returns the node, below the root, for a new record that is not an attempt.
func (s splits) znodeOf(key string) string {
	cut := func(folder, name string, split int) string {
		if split < 1 || split > maxSplit {
			return key
		}
		return fmt.Sprintf("%s%d/%s/%s", folder, split, name[:len(name)-split], name[len(name)-split:])
	}
	if number, ok := strings.CutPrefix(key, delegationTokenPrefix); ok {
		return cut(tokensFolder, path.Base(delegationTokenPrefix)+strings.Repeat("0", max(0, maxSplit-len(number)))+number, s.tokens)
	}
	if isApp(key) {
		return cut(appSplits, path.Base(key), s.apps)
	}
	return key
}

// keyOfZnode returns the key of the record in a node, if the node is one that holds a record.
func keyOfZnode(node string) (key string, known bool) {
	parts := strings.Split(node, "/")
	switch {
	case strings.HasPrefix(node, appSplits):
		if len(parts) < 5 {
			return "", false
		}
		return keyOfZnode(path.Join(appPrefix+parts[3]+parts[4], path.Join(parts[5:]...)))
	case strings.HasPrefix(node, tokensFolder) && len(parts) == 5:
		number, err := strconv.Atoi(strings.TrimPrefix(parts[3]+parts[4], path.Base(delegationTokenPrefix)))
		return delegationTokenPrefix + strconv.Itoa(number), err == nil
	case strings.HasPrefix(node, appPrefix+appNamePrefix):
		return node, len(parts) == 2 || len(parts) == 3 && strings.HasPrefix(parts[2], attemptNamePrefix)
	case strings.HasPrefix(node, delegationKeyPrefix), strings.HasPrefix(node, delegationTokenPrefix):
		return node, true
	}
	return node, node == versionKey || node == epochKey || node == rollKey || node == masterKeysKey || node == delegationSequenceKey
}

// isSplitParent reports whether a node only holds the start of its children's names.
func isSplitParent(node string) bool {
	return (strings.HasPrefix(node, appSplits) || strings.HasPrefix(node, tokensFolder)) && strings.Count(node, "/") == 3
}
