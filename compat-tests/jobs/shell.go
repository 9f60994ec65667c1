package jobs

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// Shell runs a script in that many DistributedShell containers, and returns the application's id.
func Shell(t harness.T, c *harness.Cluster, containers int) string {
	t.Helper()
	script := harness.WriteFile(t, filepath.Join(harness.TempDir(t, "script"), "greet.sh"), `echo "$GREETING $1 from $CONTAINER_ID"`+"\n")
	app := c.DistributedShell("-shell_script", script, "-shell_args", "world", "-shell_env", "GREETING=hello",
		"-num_containers", strconv.Itoa(containers), "-container_memory", "128").Run(t).App(t)
	c.RequireSuccess(t, app)
	outputs := c.ContainerLogs(app, "stdout")
	if len(outputs) != containers {
		t.Fatalf("%d containers ran, want %d: %q", len(outputs), containers, outputs)
	}
	for container, got := range outputs {
		if want := fmt.Sprintf("hello world from %s\n", container); got != want {
			t.Fatalf("a container printed %q, want %q", got, want)
		}
	}
	return app
}
