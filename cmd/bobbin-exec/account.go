package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// An account is a Unix user.
type account struct {
	name   string
	uid    int
	groups []int // the primary one first
}

// lookUp asks the system's own tool, since a static program cannot load the
// modules that know LDAP's and SSSD's users.
func lookUp(name string) (account, error) {
	var answers [3]string
	var errs [3]error
	var asking sync.WaitGroup
	for i, option := range []string{"-un", "-u", "-G"} {
		asking.Go(func() { answers[i], errs[i] = ask("/usr/bin/id", option, "--", name) })
	}
	asking.Wait()
	// id takes a number that is nobody's name for a user id, and "" for its caller.
	mistaken := strings.Trim(name, "+ \t\n\v\f\r0123456789") == "" && answers[0] != name
	if errors.Join(errs[:]...) != nil || mistaken {
		return account{}, fmt.Errorf("User %s not found on this node: add the account, or mend the name service, until `id %[1]s` works here", strconv.Quote(name))
	}
	ids, err := parseIDs(answers[1] + " " + answers[2])
	if err != nil || len(ids) < 2 {
		return account{}, fmt.Errorf("id gives %s the id %q and the groups %q", name, answers[1], answers[2])
	}
	return account{answers[0], ids[0], ids[1:]}, nil
}

func lookUpGroup(name string) (int, error) {
	if group, err := user.LookupGroup(name); err == nil { // spares a fork, but knows only /etc/group
		return strconv.Atoi(group.Gid)
	}
	record, _ := ask("/usr/bin/getent", "group", "--", name)
	if fields := strings.Split(record, ":"); len(fields) > 2 {
		return strconv.Atoi(fields[2])
	}
	return 0, fmt.Errorf("there is no group %q", name)
}

func parseIDs(text string) (ids []int, _ error) {
	for field := range strings.FieldsSeq(text) {
		id, err := strconv.ParseUint(field, 10, 32)
		if err != nil || id == 1<<32-1 { // to setresuid(2), that means no change
			return nil, strconv.ErrRange
		}
		ids = append(ids, int(id))
	}
	return ids, nil
}

// ask runs a tool wholly as root, so that the caller cannot tamper with it.
func ask(tool string, args ...string) (string, error) {
	cmd := exec.Command(tool, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{}}
	out, err := cmd.Output()
	return string(bytes.TrimSuffix(out, []byte("\n"))), err
}
