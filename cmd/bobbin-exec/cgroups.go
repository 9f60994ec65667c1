package main

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// joinCgroups moves this process into cgroups of the NodeManager's. The first
// is denied the character devices with these numbers.
func joinCgroups(dirs []string, major int, minors []int) error {
	if len(dirs) == 0 && len(minors) > 0 {
		return errUsage
	}
	for _, dir := range dirs {
		if err := joinCgroup(dir, major, minors); err != nil {
			return fmt.Errorf("join the cgroup %s: %w", dir, err)
		}
		minors = nil
	}
	return nil
}

func joinCgroup(dir string, major int, minors []int) error {
	cgroup, err := openCallersFolder(dir)
	if err != nil {
		return err
	}
	defer unix.Close(cgroup)
	var fs unix.Statfs_t
	if err := unix.Fstatfs(cgroup, &fs); err != nil {
		return err
	}
	switch fs.Type {
	case unix.CGROUP_SUPER_MAGIC:
		for _, minor := range minors {
			if err := write(cgroup, "devices.deny", fmt.Sprintf("c %d:%d rwm", major, minor)); err != nil {
				return err
			}
		}
		// Only this thread outlives exec, and moving just one spares a lock that takes milliseconds.
		return write(cgroup, "tasks", "0")
	case unix.CGROUP2_SUPER_MAGIC:
		if len(minors) > 0 {
			if err := attach(cgroup, deviceFilter(major, minors)); err != nil {
				return fmt.Errorf("deny devices: %w", err)
			}
		}
		return write(cgroup, "cgroup.procs", "0")
	}
	return errors.New("it is not a cgroup")
}

func write(dir int, name, text string) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		_, err = unix.Write(fd, []byte(text))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// An instruction is the kernel's struct bpf_insn, on a little-endian machine.
type instruction struct {
	code      uint8
	registers uint8 // source<<4 | destination
	offset    int16
	constant  int32
}

// deviceFilter is cgroup v2's devices.deny. Register 1 points at the device's
// type, major and minor; the result in register 0 is 1 to allow.
func deviceFilter(major int, minors []int) []instruction {
	const (
		load       = unix.BPF_LDX | unix.BPF_MEM | unix.BPF_W
		and        = unix.BPF_ALU64 | unix.BPF_AND
		set        = unix.BPF_ALU64 | unix.BPF_MOV
		skipIfNot  = unix.BPF_JMP | unix.BPF_JNE
		exit       = unix.BPF_JMP | unix.BPF_EXIT
		r0, r2     = 0, 2
		r2FromArgs = 1<<4 | 2
	)
	checks := int16(2 * len(minors))
	program := []instruction{
		{set, r0, 0, 1},
		{load, r2FromArgs, 0, 0}, {and, r2, 0, 0xffff}, {skipIfNot, r2, checks + 3, unix.BPF_DEVCG_DEV_CHAR},
		{load, r2FromArgs, 4, 0}, {skipIfNot, r2, checks + 1, int32(major)},
		{load, r2FromArgs, 8, 0},
	}
	for _, minor := range minors {
		program = append(program, instruction{skipIfNot, r2, 1, int32(minor)}, instruction{set, r0, 0, 0})
	}
	return append(program, instruction{code: exit})
}

// attach adds a filter to those that the cgroup and its parents have.
func attach(cgroup int, program []instruction) error {
	load := struct {
		kind, length          uint32
		instructions, license unsafe.Pointer
	}{unix.BPF_PROG_TYPE_CGROUP_DEVICE, uint32(len(program)), unsafe.Pointer(&program[0]), unsafe.Pointer(new(byte))}
	fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_LOAD, uintptr(unsafe.Pointer(&load)), unsafe.Sizeof(load))
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	link := [...]uint32{uint32(cgroup), uint32(fd), unix.BPF_CGROUP_DEVICE, unix.BPF_F_ALLOW_MULTI}
	if _, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_ATTACH, uintptr(unsafe.Pointer(&link)), unsafe.Sizeof(link)); errno != 0 {
		return errno
	}
	return nil
}
