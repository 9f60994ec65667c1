package main

import (
	"os"
	"runtime/debug"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// shedStartup gives back what only the start needed: its garbage, and the pages of the
// binary that it ran through. The kernel maps again those that the daemon goes on to use.
func shedStartup() {
	debug.FreeOSMemory()
	binary, _ := os.Executable() // without it no mapping matches
	self, err := procfs.Self()
	if err != nil {
		return
	}
	mappings, _ := self.ProcMaps()
	for _, m := range mappings {
		if m.Pathname == binary && !m.Perms.Write {
			for _, advice := range []uintptr{unix.MADV_NOHUGEPAGE, unix.MADV_DONTNEED} {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, advice) // it is only advice
			}
		}
	}
}
