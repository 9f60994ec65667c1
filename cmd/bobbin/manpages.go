//go:build manpages

package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/bobbin-yarn/bobbin/client/cli"
)

// With this tag, the program writes its man pages into the folder that is its argument.
// So the library that formats them stays out of the released binary.
func init() {
	root := newRootCommand()
	root.DisableAutoGenTag = true
	for _, c := range cli.Commands() {
		cmd, _, err := root.Find([]string{c.Name})
		cobra.CheckErr(err)
		cmd.Long = c.Short + "\n\n```\n" + c.Usage() + "```"
	}
	os.Exit(report(doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Bobbin", Manual: "Bobbin manual"}, os.Args[1])))
}
