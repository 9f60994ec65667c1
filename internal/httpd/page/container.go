package page

import "strconv"

// Exit statuses that YARN itself gives.
var exitWords = map[int32]string{
	-100: "aborted", -101: "disks failed", -102: "preempted", -103: "over its virtual memory", -104: "over its memory",
	-105: "stopped by its master", -106: "stopped by the ResourceManager", -107: "its application ended", -108: "stopped to make room",
}

// Exit words a container's exit status.
func Exit(status int32) string {
	number := strconv.Itoa(int(status))
	if words, ok := exitWords[status]; ok {
		return number + " (" + words + ")"
	}
	return number
}

// Outcome is one word for how a container ended.
func Outcome(status int32) string {
	switch status {
	case 0:
		return "SUCCEEDED"
	case -102:
		return "PREEMPTED"
	case -105, -106, -107:
		return "STOPPED"
	}
	return "FAILED"
}
