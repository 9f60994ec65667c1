package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/bobbin-yarn/bobbin/dev"
)

func newDevCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster in this process, for this user only",
		Args:  cobra.NoArgs,
	}
	flags := addDaemonFlags(cmd, slog.LevelWarn)
	dir := cmd.Flags().String("dir", "", "folder for the cluster's configuration, files and logs (default ~/.cache/bobbin/dev)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flag("conf").Changed {
			return exitError{2, errors.New("bobbin dev writes its own configuration: change it with -D key=value")}
		}
		cluster, err := dev.Start(cmd.Context(), cmp.Or(*dir, dev.DefaultDir()), flags.settings, flags.logger(os.Stderr))
		if err != nil {
			return unlessStopped(cmd.Context(), err)
		}
		fmt.Fprint(cmd.OutOrStdout(), cluster.Instructions())
		return cluster.Wait()
	}
	return cmd
}
