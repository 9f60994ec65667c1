package safeopen

import (
	"os"
	"testing"
)

// TestMain runs the tests again as on a kernel without openat2.
func TestMain(m *testing.M) {
	code := m.Run()
	stepwise.Store(true)
	os.Exit(max(code, m.Run()))
}
