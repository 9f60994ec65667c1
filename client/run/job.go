// Package run is `bobbin run`: it runs one command in a number of containers
// and shows their output as if they ran here.
//
// [Run] submits an application whose master is this same binary, running
// [Master]. The master asks for the containers, starts the command in each, and
// tells Run over a socket where they are and how they ended. Run reads their
// output from the NodeManagers. A node may move or delete its logs as soon as
// the application ends, so the master stays until Run has read everything.
package run

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/client/internal/ship"
)

// MasterCommand is the argument with which the shipped binary must call [Master].
const MasterCommand = "run-master"

// MaxContainers bounds a job, each of whose containers is followed separately.
const MaxContainers = 10_000

// Job is what to run.
type Job struct {
	Command    []string // the program and its arguments, passed on byte for byte
	Containers int
	MemoryMB   int64
	VCores     int32
	Resources  []string // custom ones, as NAME=amount
	Label      string   // of the nodes to run on; empty for the queue's default
	Name       string   // empty means the program's name
	Queue      string   // empty leaves the choice to the ResourceManager
	Env        []string // NAME=value

	// Files and Archives appear in each container's working folder, archives
	// unpacked. Each is a local path or a URL, with an optional #name.
	Files, Archives []string

	MasterMemoryMB int64
	Binary         string // the program that runs as the master
	Staging        string // a folder that all nodes can read; empty for the default

	NoPrefix bool // don't mark each line of output with its container's index
	Quiet    bool // report only failures
}

func (j *Job) check() error {
	switch {
	case len(j.Command) == 0 || j.Command[0] == "":
		return errors.New("no command to run")
	case j.Containers < 1 || j.Containers > MaxContainers:
		return fmt.Errorf("the number of containers must be from 1 to %d, not %d", MaxContainers, j.Containers)
	case j.MemoryMB < 1 || j.MasterMemoryMB < 1 || j.VCores < 1:
		return errors.New("a container needs at least 1 MiB and 1 vcore")
	case strings.ContainsRune(strings.Join(j.Command, "")+strings.Join(j.Env, ""), 0):
		return errors.New("an argument or variable holds a NUL byte, which no program can receive")
	}
	for _, entry := range j.Env {
		if name, _, ok := strings.Cut(entry, "="); !ok || !ship.IsVariableName(name) { // the value may be a secret
			return fmt.Errorf("variable %q is not of the form NAME=value, with a name that a shell accepts", name)
		}
	}
	return nil
}
