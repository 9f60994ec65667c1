package main

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return append([]*cobra.Command{
		newCheckCommand(),
		newConfCommand(),
		newResourceManagerCommand(),
		newNodeManagerCommand(),
		newUserWorkerCommand(),
		newDevCommand(),
		newRunCommand(),
		newRunMasterCommand(),
		newServiceCommand(),
		newServiceMasterCommand(),
		newSimulateCommand(),
		newSetAsideCommand(),
		newDrainCommand(),
		newBenchCommand(),
		newVersionCommand(),
	}, newYarnCommands()...)
}
