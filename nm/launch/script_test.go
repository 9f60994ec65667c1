package launch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func testSite(nodeEnv map[string]string) *Site {
	return &Site{
		Whitelist: []string{"JAVA_HOME", "LANG"},
		LookupEnv: func(name string) (string, bool) { value, ok := nodeEnv[name]; return value, ok },
	}
}

func TestScriptKeepsStocksMeaning(t *testing.T) {
	HideInheritedFiles()
	type env = map[string]string
	for name, c := range map[string]struct {
		command   string
		env       env
		admin     string
		forcePath string
		want      string
	}{
		"parsed twice":            {command: `echo '$A' \$A \"x  y\"`, env: env{"A": "1  2"}, want: "1  2 1 2 x  y"},
		"placeholders":            {command: `echo {{A}}<CPS>$B`, env: env{"A": "a", "B": "{{A}}/b<CPS>c"}, want: "a:a/b:c"},
		"unpaired braces go":      {command: `echo '{a:{b:1}}'`, want: "{a:{b:1"},
		"dependencies first":      {command: `echo $A`, env: env{"A": "${B}a", "B": "$C/b", "C": "$PWD_X/c", "PWD_X": "p"}, want: "p/c/ba"},
		"own value is preloaded":  {command: `printenv X`, env: env{"X": "$X:y"}, want: "$X:y:y"},
		"whitelist passes":        {command: `echo $LANG:$SECRET`, want: "C:"},
		"application beats it":    {command: `echo $LANG`, env: env{"LANG": "POSIX"}, want: "POSIX"},
		"node beats application":  {command: `printenv USER`, env: env{"USER": "root"}, want: `a"$(b)\`},
		"admin values append":     {command: `echo $A $B`, env: env{"A": "app"}, admin: "A=$SECRET, B=$NONE.$LANG,junk", want: "app:s .C"},
		"forced path comes first": {command: `echo $PATH`, env: env{"PATH": "/app"}, forcePath: "/site", want: "/site:/app"},
		"own pid and group":       {command: `[ $JVM_PID = \$\$ ] && kill -0 -- -\$\$ && echo leader`, want: "leader"},
		"no stray descriptors":    {command: `ls /proc/self/fd | xargs`, want: "0 1 2 3"},
		"no ignored signals":      {command: `trap -p; echo none`, want: "none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, spec := testSite(env{"LANG": "C", "SECRET": "s"}), newSpec(t, "")
			site.AdminEnv, site.ForcePath = ParseAdminEnv(c.admin), c.forcePath
			spec.Script = site.Script(Request{
				Commands: []string{"exec ><LOG_DIR>/stdout;", c.command}, Env: c.env,
				NodeEnv: []Variable{{"USER", `a"$(b)\`}}, LogDir: spec.LogDir,
			})
			code := mustLaunch(t, spec).ExitCode()
			if got := strings.TrimSpace(read(spec.LogDir, "stdout")); code != 0 || got != c.want {
				t.Errorf("exit %d with %q, want %q\n%s", code, got, c.want, read(spec.LogDir, PrelaunchErr))
			}
		})
	}
}

func TestModuleFlagsFollowTheContainersJava(t *testing.T) {
	for release, want := range map[string]string{
		`JAVA_VERSION="1.8.0_412"`:                   `"java  Main"`,
		`JAVA_VERSION="11.0.2"`:                      `"java  Main"`,
		"IMPLEMENTOR=\"x\"\nJAVA_VERSION=\"17.0.9\"": `"java --add-opens=java.base/java.lang=ALL-UNNAMED `,
		``: `"java -XX:+IgnoreUnrecognizedVMOptions --add-opens`,
	} {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, "release"), []byte(release), 0o644); err != nil {
			t.Fatal(err)
		}
		env, command := map[string]string{"JAVA_HOME": home}, []string{"java <ADD_OPENS> Main"}
		for _, script := range []Script{
			testSite(env).Script(Request{Commands: command}),
			testSite(nil).Script(Request{Commands: command, Env: env}),
		} {
			if !strings.Contains(script.Text, want) {
				t.Errorf("%s gave\n%s", release, script.Text)
			}
		}
	}
}

func FuzzEnvironment(f *testing.F) {
	f.Add("A=$B,B=${A},C=1,C=2", `"'$A'"\$B${#C}`)
	f.Fuzz(func(t *testing.T, list, value string) {
		env := ParseAdminEnv(list)
		env["V"] = value
		if got := slices.Sorted(slices.Values(dependenciesFirst(env))); !slices.Equal(got, slices.Sorted(maps.Keys(env))) {
			t.Errorf("%q was ordered as %q", env, got)
		}
	})
}
