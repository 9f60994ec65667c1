// Package wire holds the messages that frame Hadoop IPC calls.
package wire
