package compare

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupemq/troupe/cmd/internal/cli"
)

// The test's own program stands in for troupe.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func tinyPass(t *testing.T, troupe, workloads string) (r report, tables string) {
	data, out := t.TempDir(), t.TempDir()
	tables, err := compare(t, "--troupe", troupe, "--peers=troupe,troupe-native", "--workloads", workloads, "--rates=200",
		"--runs=1", "--time=20ms", "--warmup=0", "--data", data, "--out", out)
	check(t, err)
	if left, _ := os.ReadDir(data); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	r, err = readReport(filepath.Join(out, "results.json"))
	check(t, err)
	return r, tables
}

func TestAPassWithTroupeAlone(t *testing.T) {
	r, tables := tinyPass(t, os.Args[0], "idle,durable-blocking-1,rate,tls")
	for _, c := range r.Cells {
		if c.Skipped == "" && (len(c.Runs) != 1 || c.failure() != "") || len(r.Cells) != 8 {
			t.Errorf("one of %d cells: %+v", len(r.Cells), c)
		}
	}
	wantParts(t, tables, "Troupe, native<br>(syncs)", "`tls`", "`rate-200` receipt p99", " MiB", "over one loopback hop")
}

func TestABrokerThatDoesNotStartIsAFailedCell(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "troupe")
	check(t, os.Symlink("/bin/echo", broken))
	_, tables := tinyPass(t, broken, "fanout,tls")
	wantParts(t, tables, "| `tls` | failed | failed |", "| `fanout` | failed | failed |", "it did not start")
}

func TestMistakesAreNamedBeforeAnythingRuns(t *testing.T) {
	t.Setenv("PATH", "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("TROUPE_RABBITMQ", "")
	for args, want := range map[string]string{
		"--peers=kafka":           "choose from troupe, ",
		"--workloads=durable-str": "choose from idle, ",
		"--rates=0":               "above 0",
		"--peers=artemis":         "java is not on the PATH; install a JDK",
		"--peers=rabbitmq-quorum": "micromamba is not on the PATH",
		"--peers=nats":            "go is not on the PATH",
	} {
		if _, err := compare(t, args, "--data", t.TempDir(), "--out", t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
