// Package web compares the web ports of Bobbin's daemons with stock's, and runs stock's tools against them.
package web

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
