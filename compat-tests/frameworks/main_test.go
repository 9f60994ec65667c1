// Package frameworks runs the programs that real clusters run, unmodified, with a file for each.
package frameworks

import (
	"os"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// all widens the scenarios from the quick ones to every one, as `make frameworks` does.
var all = os.Getenv("BOBBIN_FRAMEWORKS") == "all"
