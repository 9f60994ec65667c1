// Package launch turns a container's launch context into a running process
// tree, and ends it again. It writes the launch script, lays out the working
// folder, and starts the script under a small shell that outlives the
// NodeManager.
package launch

import (
	"io/fs"
	"syscall"
)

// Names that containers and their owners look for.
const (
	ScriptFile    = "launch_container.sh"
	TokensFile    = "container_tokens"
	PrelaunchOut  = "prelaunch.out"
	PrelaunchErr  = "prelaunch.err"
	DirectoryInfo = "directory.info"

	// TokensVariable holds the path of TokensFile. As no two containers share
	// its value, it also gives away a process that has left its container.
	TokensVariable = "HADOOP_TOKEN_FILE_LOCATION"
)

// An Executor does whatever touches a user's files or processes. Each method
// is a whole operation, so that an implementation can do it as that user.
// Fetching resources, the one other such operation, is a localizer.Fetcher.
type Executor interface {
	// Launch lays out the container's folders and starts its script. It may
	// be called again for the same folders once the last process has stopped.
	Launch(spec *Spec) (*Process, error)
	// Link adds links to the working folder of a running container.
	Link(user, workDir string, links map[string]string) error
	// Signal signals a process, or a process group if pid is negative.
	Signal(user string, pid int, sig syscall.Signal) error
	// Delete removes a folder and all below it. A missing one is no error.
	// The empty user is the NodeManager itself.
	Delete(user, path string) error
}

// A Spec says what to launch and where.
type Spec struct {
	User        string
	Script      Script
	Links       map[string]string // name in the working folder to absolute path
	Files       map[string][]byte // private files of the working folder, such as TokensFile
	WorkDir     string            // one of LocalDirs
	LocalDirs   []string          // DIR/usercache/USER/appcache/APP/CONTAINER on each good disk
	LogDir      string            // one of LogDirs
	LogDirs     []string          // DIR/APP/CONTAINER on each good disk
	LogDirMode  fs.FileMode
	Record      string // the file from which a later NodeManager finds the process
	Niceness    int    // added to the NodeManager's own
	DebugOutput bool   // copy the script and list the working folder into LogDir

	// Recorded, if set, is called once Record is written. The script starts
	// only after it has returned nil.
	Recorded func() error
}
