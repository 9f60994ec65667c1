//go:build !chaos

// Package fault lets the chaos test crash a daemon at a chosen step, or take a
// safeguard out to show that its checker notices. Only a binary built with the
// tag "chaos" can do either; in any other, the calls compile to nothing.
package fault

// Point marks a step at which the process may be told to crash.
func Point(string) {}

// Without reports whether the named safeguard is to be left out.
func Without(string) bool { return false }

// Reboots returns a text that changes with each simulated power cut.
func Reboots() string { return "" }
