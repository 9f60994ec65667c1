// Command demo runs stock Hadoop's wordcount on a cluster that shares this machine's files, such as `bobbin dev`.
//
//	go run ./compat-tests/demo CONF_DIR
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

const text = "wind the yarn on the bobbin\nthe bobbin holds the yarn\n"

func main() { harness.Command(demo) }

func demo(t harness.T) {
	if len(os.Args) != 2 {
		t.Fatalf("usage: demo CONF_DIR")
	}
	confDir, err := filepath.Abs(os.Args[1])
	harness.Check(t, err)
	_, err = os.Stat(filepath.Join(confDir, "yarn-site.xml"))
	harness.Check(t, err)
	h := harness.PlainHadoop(t)
	dir := harness.TempDir(t, "wordcount")
	input, output := harness.WriteFile(t, filepath.Join(dir, "in.txt"), text), filepath.Join(dir, "out")

	// The cluster started without Hadoop or Java, so the job says where they are.
	args := []string{"wordcount", "-Dmapreduce.application.classpath=" + h.Lib() + "/*", "-Dyarn.app.mapreduce.am.staging-dir=" + dir}
	for _, key := range []string{"yarn.app.mapreduce.am.env", "mapreduce.map.env", "mapreduce.reduce.env"} {
		args = append(args, fmt.Sprintf("-D%s=JAVA_HOME=%s", key, h.JavaHome))
	}
	fmt.Printf("Running Hadoop %s's wordcount on:\n%s", stock.HadoopVersion, text)
	result := harness.Client{Hadoop: h, ConfDir: confDir}.Example(append(args, "file://"+input, "file://"+output)...).Run(t)
	counts, err := os.ReadFile(filepath.Join(output, "part-r-00000"))
	harness.Check(t, err)
	fmt.Printf("\n%s counted:\n%s", result.App(t), counts)
}
