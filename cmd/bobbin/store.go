package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/rm"
)

func newSetStoreAsideCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set-aside",
		Short: "Move the configured state store's records out of the way, so that ResourceManagers start without them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := conf.Load(cmd.Context(), confDir(cmd), conf.ResourceManager)
			if err != nil {
				return err
			}
			aside, err := rm.SetAside(cmd.Context(), cfg, clientLog(cmd))
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "The state is now in %s.\n", aside)
			}
			return err
		},
	}
}
