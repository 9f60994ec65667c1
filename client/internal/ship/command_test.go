package ship

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestCommandLineSurvivesTheLaunchScript treats the line as a NodeManager does.
func TestCommandLineSurvivesTheLaunchScript(t *testing.T) {
	words := []string{"", "-n", "{{HOME}}", "<LOG_DIR>", "<CPS>", "$HOME `id` $(id)", `"'\`, "a\nb", "*", "!!", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		word := make([]byte, random.IntN(20))
		for i := range word {
			word[i] = byte(1 + random.IntN(255))
		}
		words = append(words, string(word))
	}
	value, logDir := strings.Join(words, ""), t.TempDir()
	line := CommandLine([]string{"TEXT=" + value}, append([]string{"sh", "-c", `printf '%s\0' "$TEXT" "$@"`, "sh"}, words...))
	line = strings.NewReplacer("{{", "$", "}}", "", "<CPS>", ":", "<LOG_DIR>", logDir).Replace(line)
	if out, err := exec.CommandContext(t.Context(), "bash", "-c", `exec bash -c "`+line+`"`).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	got, err := os.ReadFile(filepath.Join(logDir, "stdout"))
	if want := value + "\x00" + strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
