// Package secure holds the scenarios of Kerberized clusters.
package secure

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
