package asuser

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

const helperName = "bobbin-exec"

// A helper is the path of bobbin-exec.
type helper string

// findHelper never takes stock's container-executor, which the key names in a
// cluster's existing files, but looks beside it and then beside this program.
func findHelper(cfg *conf.Config) (helper, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	places := []string{filepath.Join(filepath.Dir(self), helperName)}
	if path := conf.NMExecutorPath.Get(cfg); filepath.Base(path) == helperName {
		places = []string{path}
	} else if path != "" {
		places = append([]string{filepath.Join(filepath.Dir(path), helperName)}, places...)
	}
	for _, path := range places {
		if _, err := os.Stat(path); err == nil {
			path, err = filepath.Abs(path)
			return helper(path), err
		}
	}
	return "", conf.NMExecutor.Errorf(cfg, "running containers as their users needs the setuid program %s at %s; see docs/running-as-user.md",
		helperName, strings.Join(places, " or "))
}

// start starts cmd with its Args as the helper's, and returns the words after
// the helper's "ok". Unless nil, later gets the rest of the error output.
func (h helper) start(cmd *exec.Cmd, later func(rest string)) ([]string, error) {
	output, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args = string(h), append([]string{helperName}, cmd.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = "/", []string{}, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no user gets the NodeManager's terminal
	err = cmd.Start()
	_ = stderr.Close()
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; give it the NodeManager's group and mode 6050", err)
	}
	var verdict string
	lines := bufio.NewReaderSize(io.LimitReader(output, 16<<10), 256)
	if err == nil {
		_ = output.SetReadDeadline(time.Now().Add(patience))
		if verdict, err = lines.ReadString('\n'); err != nil {
			_ = cmd.Process.Kill()
			err = fmt.Errorf("%s gave no answer, as when the name service hangs: %w", h, err)
		}
	}
	words, ok := strings.CutPrefix(verdict, "ok ")
	if err == nil && !ok {
		err = errors.New(strings.TrimSpace(verdict))
	}
	if err != nil || later == nil {
		_ = output.Close()
		return strings.Fields(words), err
	}
	go func() {
		defer output.Close()
		_ = output.SetReadDeadline(time.Time{})
		rest, _ := io.ReadAll(lines)
		later(strings.TrimSpace(string(rest)))
	}()
	return strings.Fields(words), nil
}

func (h helper) run(args ...string) ([]string, error) {
	cmd := &exec.Cmd{Args: args}
	words, err := h.start(cmd, nil)
	if cmd.Process != nil {
		go func() { _ = cmd.Wait() }() // the verdict has said it all
	}
	return words, err
}

func (h helper) check() (group string, deniesGPU bool, _ error) {
	words, err := h.run("check")
	if err != nil {
		return "", false, err
	}
	last := max(0, len(words)-1)
	return strings.Join(words[:last], " "), strings.Join(words[last:], "") == "true", nil
}

func (h helper) signal(name string, sig syscall.Signal, pids ...int) error {
	args := []string{"signal", name, strconv.Itoa(int(sig))}
	for _, pid := range pids {
		args = append(args, strconv.Itoa(pid))
	}
	_, err := h.run(args...)
	return err
}

func nameOf(uid int) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	name, err := exec.CommandContext(ctx, "/usr/bin/id", "-un", strconv.Itoa(uid)).Output()
	if err != nil {
		return "", fmt.Errorf("its owner, uid %d, has no account; delete it as root: %w", uid, err)
	}
	return strings.TrimSuffix(string(name), "\n"), nil
}
