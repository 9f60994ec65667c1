package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"-size -100 --out=dir":            "map[out:[dir] size:[-100]] []",
		"-am -1,2 3 -f":                   "map[am:[-1 2 3] follow:[]] []",
		"-logFiles a,,b, -log_files c":    "map[log_files:[a b c]] []",
		"-Da=b=c -D d=e --conf x stray":   "map[D:[a=b=c d=e] conf:[x]] [stray]",
		"-size -json":                     "-size lacks its value",
		"-sizes 1":                        "Unrecognized option: -sizes",
		"--json=false":                    "-json takes no value",
		"-applicationId one two -help me": "map[applicationId:[one] help:[me]] [two]",
	} {
		args, err := parse(logsCommand().allOptions(), strings.Fields(line))
		got := fmt.Sprint(args.values, args.stray)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestJavaNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{percent(0), "0%"}, {percent(1), "100%"}, {percent(0.005), "0.5%"}, {percent(0.12345), "12.35%"},
		{twoDecimals(0), ".00"}, {twoDecimals(-1), "-1.00"}, {twoDecimals(10.5), "10.50"},
		{javaFloat(0), "0.0"}, {javaFloat(0.33), "0.33"}, {javaFloat(0.0001), "1.0E-4"}, {javaFloat(-1), "-1.0"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestParseNodeLabels(t *testing.T) {
	mapping, err := parseNodeLabels("a=gpu b:7,ssd\nc d= #e=f")
	var got []string
	for _, m := range mapping {
		got = append(got, fmt.Sprint(m.NodeId.GetHost(), ":", m.NodeId.GetPort(), m.NodeLabels))
	}
	if want := "a:0 [gpu] b:7 [ssd] c:0 [] d:0 []"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "=gpu", "a=gpu,ssd", "a:port=gpu"} {
		if _, err := parseNodeLabels(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("-containerId container_1_0001_01_000001 -am -1,ALL -size=-5 -Da=b -log_files_pattern (")
	f.Add("memory-mb=8Gi,vcores=4")
	f.Fuzz(func(_ *testing.T, line string) {
		for _, cmd := range Commands() {
			if args, err := parse(cmd.allOptions(), strings.Split(line, " ")); err == nil {
				_, _ = parseLogQuery(args)
			}
		}
		_, _ = parseNodeLabels(line)
		_, _ = parseSize(resource.Types{}, line)
	})
}
