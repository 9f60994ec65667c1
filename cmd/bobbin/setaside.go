package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bobbin-yarn/bobbin/internal/journal"
)

func newSetAsideCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set-aside FOLDER",
		Short: "Rename a stopped daemon's stored state, so that it starts without it",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			aside, err := journal.SetAside(args[0])
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "The state is now in %s. Rename it back to undo this.\n", aside)
			}
			return err
		},
	}
}
