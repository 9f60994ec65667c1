// Package compat holds the scenarios that run stock Hadoop's clients against stock's daemons, ours, or a mix.
package compat

import (
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
