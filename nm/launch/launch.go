// Package launch turns a container's launch context into a running process
// tree, and ends it again. It writes the launch script, lays out the working
// folder, and starts the script, if need be under a small shell that outlives
// the NodeManager.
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
	// Signal signals processes in order, or their groups where a pid is negative.
	Signal(user string, sig syscall.Signal, pids ...int) error
	// Marked reports whether a process of the user has an entry in its environment.
	Marked(user string, pid int, entry string) bool
	// Delete removes a folder and all below it. A missing one is no error. The
	// empty user is for a path in a folder of the NodeManager's, whoever owns it.
	Delete(user, path string) error
	// DeleteIdle removes a file that has this size and no writer, and reports whether it did.
	DeleteIdle(user, path string, size int64) bool
	// Owner returns the uid of the user's files and processes, or why the user cannot run here.
	Owner(user string) (uid int, err error)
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

	// Bare leaves out the shell that records the exit code, which only a
	// NodeManager that recovers has a use for.
	Bare bool

	Cgroups    []string // folders to join; the first is the one that devices are denied in
	GPUs       string   // for a later NodeManager to read from the Record
	DeniedGPUs []int    // minor numbers

	// Recorded, if set, is called once Record is written. The script starts
	// only after it has returned nil.
	Recorded func() error `json:"-"`
}
