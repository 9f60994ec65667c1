package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/conf"
)

// clusterConfig is clientConfig for a command that needs an answer. Where
// nothing describes a cluster, there is none worth waiting for.
func clusterConfig(cmd *cobra.Command) (*conf.Config, error) {
	cfg, err := clientConfig(cmd)
	if err != nil || cfg.Dir() != "" {
		return cfg, err
	}
	return cfg.With(map[string]string{conf.RMConnectWait.Name(): "0"})
}

func explainUnreachable(err error) error {
	if errors.Is(err, client.ErrUnreachable) {
		return fmt.Errorf("%w\nHADOOP_CONF_DIR or --conf names the cluster; `bobbin dev` starts one on this machine", err)
	}
	return err
}

// clientLog tells a person at a terminal that a command is waiting for a daemon.
func clientLog(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}
