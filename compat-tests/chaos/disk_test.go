package chaos

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

const ownMountsVariable = "BOBBIN_CHAOS_OWN_MOUNTS"

// enterMountNamespace runs this program again where its mounts end with it, however it ends. Only root can.
func enterMountNamespace() {
	unshare, err := exec.LookPath("unshare")
	if os.Getenv(ownMountsVariable) != "" || err != nil || exec.Command(unshare, "--mount", "true").Run() != nil {
		return
	}
	panic(syscall.Exec(unshare, slices.Concat([]string{"unshare", "--mount"}, os.Args), append(os.Environ(), ownMountsVariable+"=1")))
}

// A disk is ext4 on a loop device, or a plain folder where none can be mounted.
type disk struct {
	dir    string
	absent error // why it is only a folder
}

func newDisk(t harness.T, dir string) *disk {
	d := &disk{dir: dir, absent: errors.New("mounting needs root")}
	harness.Check(t, os.MkdirAll(dir, 0o755))
	if os.Getenv(ownMountsVariable) != "" {
		if d.absent = command("mkfs.ext4", "-q", "-b", "4096", "-N", "30000", dir+".img", "128M"); d.absent == nil {
			d.absent = d.mount()
		}
	}
	if d.absent == nil {
		t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	}
	return d
}

func command(args ...string) error {
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", args[0], err, output)
	}
	return nil
}

func (d *disk) mount() error { return command("mount", "-o", "loop", d.dir+".img", d.dir) }

// fill takes all free room, and goes on taking what is freed until stop is closed.
func (d *disk) fill(stop <-chan struct{}, full func()) error {
	file, err := os.Create(filepath.Join(d.dir, "ballast"))
	if err != nil {
		return err
	}
	var size int64
	for wait := true; wait; wait = pause(stop, pollPause) {
		for step := int64(64 << 20); step >= 4096; step /= 2 {
			for unix.Fallocate(int(file.Fd()), 0, size, step) == nil {
				size += step
			}
		}
		full()
	}
	return errors.Join(os.Remove(file.Name()), file.Truncate(0), file.Sync(), file.Close())
}

// killUsers kills the processes that work on the disk, which are a NodeManager's containers.
func (d *disk) killUsers() error {
	all, err := procfs.AllProcs()
	for _, p := range all {
		if cwd, _ := p.Cwd(); strings.HasPrefix(cwd, d.dir+"/") {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just ended
			err = fmt.Errorf("process %d was still there", p.PID)
		}
	}
	return err
}

// cutPower drops whatever has not reached the device, as the kernel's own tests of a power cut do.
func (d *disk) cutPower(t harness.T) {
	const shutdown, noLogFlush = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN
	harness.Eventually(t, "the containers to die", d.killUsers)
	root, err := os.Open(d.dir)
	harness.Check(t, err)
	harness.Check(t, errors.Join(unix.IoctlSetPointerInt(int(root.Fd()), shutdown, noLogFlush), root.Close()))
	harness.Eventually(t, "the disk to be let go", func() error {
		_ = d.killUsers() // a child of the daemon may have been between its fork and its exec
		return unix.Unmount(d.dir, 0)
	})
	harness.Check(t, d.mount())
}
