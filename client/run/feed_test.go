package run

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestFeedWaitsForASubmitterThatComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hash := sha256.Sum256([]byte("secret"))
		f, end := newFeed(hash[:]), event{Index: 3, Ended: true, Exit: 1}
		f.publish(end)
		began, dismissed := time.Now(), make(chan struct{})
		go func() {
			f.awaitDismissal(t.Context())
			close(dismissed)
		}()
		for range 2 {
			time.Sleep(absenceLimit / 2)
			ours, theirs := net.Pipe()
			go f.converse(t.Context(), theirs)
			fmt.Fprintln(ours, "secret")
			var got event
			if err := json.NewDecoder(ours).Decode(&got); err != nil || got != end {
				t.Fatalf("got %v, %v", got, err)
			}
			time.Sleep(time.Hour) // reading slowly
			ours.Close()
		}
		<-dismissed
		if got, want := time.Since(began), 2*time.Hour+2*absenceLimit; got != want {
			t.Errorf("the master left after %s, want %s", got, want)
		}
	})
}
