package main

import (
	"github.com/spf13/cobra"

	"github.com/bobbin-yarn/bobbin/nm/asuser"
)

// newUserWorkerCommand is what a NodeManager runs as a job's user.
func newUserWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: asuser.WorkerCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return asuser.Work() },
	}
}
