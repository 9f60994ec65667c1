// Command bobbin-exec lets an unprivileged NodeManager act as a job's user. It
// is installed setuid root, for the NodeManager's group alone.
//
//	bobbin-exec check
//	bobbin-exec run USER [-folder DIR]... [-cgroup DIR]... [-deny-gpu MINOR]... [-nice N] [-- PROGRAM NAME ARG...]
//	bobbin-exec signal USER NUMBER PID...
//
// It trusts the policy file and the system's user database, and nothing that
// the caller says. As root it makes the user's top folders and joins cgroups,
// and both only inside folders that the caller owns. Then it gives up root for
// good. It opens no path inside a user's folder.
//
// Its first line on standard error is its verdict: "ok UID SHARED" once it is
// that user, or why not. SHARED tells whether the user is in the NodeManager's group.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// Niceness and a cgroup v1 belong to a thread, which must be the one that runs the program.
func init() { runtime.LockOSThread() }

func main() {
	os.Clearenv()
	syscall.Umask(0o027)
	if err := obey(os.Args[min(1, len(os.Args)):]); err != nil {
		fmt.Fprintln(os.Stderr, "bobbin-exec:", err)
		os.Exit(1)
	}
}

var errUsage = errors.New("only a NodeManager runs this program; see docs/running-as-user.md")

func obey(args []string) error {
	if os.Geteuid() != 0 {
		return errors.New("it is not running as root: give it owner root and mode 6050, on a file system without nosuid, and start the NodeManager without NoNewPrivileges")
	}
	p, err := readPolicy()
	if err != nil {
		return err
	}
	group, err := p.admitCaller()
	if err != nil {
		return err
	}
	if slices.Equal(args, []string{"check"}) {
		fmt.Fprintln(os.Stderr, "ok", p.group, p.gpus)
		return nil
	}
	if len(args) < 2 || args[0] != "run" && args[0] != "signal" {
		return errUsage
	}
	user, err := lookUp(args[1])
	if err != nil {
		return err
	}
	if err := p.admit(args[1], user); err != nil {
		return err
	}
	verdict := fmt.Sprintln("ok", user.uid, slices.Contains(user.groups, group))
	if args[0] == "signal" {
		return signal(user, verdict, args[2:])
	}
	return run(p, user, group, verdict, args[2:])
}

func run(p policy, user account, group int, verdict string, args []string) error {
	var folders, cgroups []string
	var minors []int
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("folder", "", func(dir string) error { folders = append(folders, dir); return nil })
	flags.Func("cgroup", "", func(dir string) error { cgroups = append(cgroups, dir); return nil })
	flags.Func("deny-gpu", "", func(text string) error {
		minor, err := strconv.ParseUint(text, 10, 20)
		minors = append(minors, int(minor))
		return err
	})
	nice := flags.Int("nice", 0, "")
	if flags.Parse(args) != nil || flags.NArg() == 1 {
		return errUsage
	}
	if len(minors) > 0 && !p.gpus {
		return fmt.Errorf("to deny GPUs, %s needs module.enabled=true in its [gpu] section", policyPath)
	}

	for _, dir := range folders {
		if err := makeTopFolder(dir, user.uid, group); err != nil {
			return fmt.Errorf("the folder %s of %s: %w", dir, user.name, err)
		}
	}
	if err := joinCgroups(cgroups, p.gpuMajor, minors); err != nil {
		return err
	}
	if err := become(user, user.uid); err != nil {
		return err
	}

	if *nice != 0 { // as with nice(1), a change that is not allowed does not stop the program
		own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0) // 20 minus the niceness
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 20-own+*nice)
	}
	fmt.Fprint(os.Stderr, verdict)
	if flags.NArg() == 0 {
		return nil
	}
	return fmt.Errorf("%s cannot run %s: %w", user.name, flags.Arg(1), syscall.Exec(flags.Arg(0), flags.Args()[1:], nil))
}

// signal keeps the caller as its real user, so that the processes that it is
// about to end cannot end it first.
func signal(user account, verdict string, args []string) error {
	var numbers []int
	for _, arg := range args {
		n, err := strconv.ParseInt(arg, 10, 32)
		if err != nil {
			return errUsage
		}
		numbers = append(numbers, int(n))
	}
	// To kill(2), 0 and -1 are the caller's own group and every process.
	if len(numbers) < 2 || slices.ContainsFunc(numbers[1:], func(pid int) bool { return -1 <= pid && pid <= 1 }) {
		return errUsage
	}
	if err := become(user, os.Getuid()); err != nil {
		return err
	}
	var failure error
	for _, pid := range numbers[1:] {
		if err := syscall.Kill(pid, syscall.Signal(numbers[0])); err != nil {
			failure = fmt.Errorf("signal %d as %s: %w", pid, user.name, err)
		}
	}
	if failure == nil {
		fmt.Fprint(os.Stderr, verdict)
	}
	return failure
}

// become takes the user's groups and effective id, on every thread.
func become(user account, realUID int) error {
	gid := user.groups[0]
	if err := errors.Join(syscall.Setgroups(user.groups), syscall.Setresgid(gid, gid, gid), syscall.Setresuid(realUID, user.uid, realUID)); err != nil {
		return fmt.Errorf("become %s: %w", user.name, err)
	}
	if realUID != 0 && syscall.Setuid(0) == nil {
		return errors.New("root's rights could be taken back")
	}
	return nil
}
