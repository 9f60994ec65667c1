//go:build chaos

package fault

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

var mu sync.Mutex

// Point counts down the number in the file $BOBBIN_CRASH_DIR/name, if there is
// one. At zero it removes the file and kills the process.
func Point(name string) {
	dir := os.Getenv("BOBBIN_CRASH_DIR")
	if dir == "" {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	path := filepath.Join(dir, name)
	text, _ := os.ReadFile(path)
	switch left, err := strconv.Atoi(string(text)); {
	case err != nil:
	case left > 0:
		_ = os.WriteFile(path, []byte(strconv.Itoa(left-1)), 0o600)
	default:
		_ = os.Remove(path)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

// Without reports whether $BOBBIN_WITHOUT lists the safeguard.
func Without(name string) bool {
	return slices.Contains(strings.Split(os.Getenv("BOBBIN_WITHOUT"), ","), name)
}

// Reboots returns $BOBBIN_REBOOTS.
func Reboots() string { return os.Getenv("BOBBIN_REBOOTS") }
