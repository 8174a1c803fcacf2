package surface

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/cmd/internal/cli"
	"github.com/troupemq/troupe/mgmt/config"
	"github.com/troupemq/troupe/mgmt/ops"
)

func TestTheNamesOnlyGrow(t *testing.T) {
	lines := append(commandsOf(cli.Command()), routes(t)...)
	for _, o := range config.Options() {
		lines = append(lines, "variable "+o.Variable, "key "+o.Key)
	}
	for _, section := range config.Sections() {
		for _, key := range section.Keys {
			lines = append(lines, "key "+section.Name+"."+key.Name)
		}
	}
	// Messages to the management address name these. What they answer is in the Go API.
	for _, op := range ops.Table {
		lines = append(lines, "operation "+op.Name)
		for _, p := range op.Params {
			lines = append(lines, "operation "+op.Name+" takes "+p.Name)
		}
	}
	holdTo(t, "testdata/names.txt", lines)
}

func commandsOf(cmd *cobra.Command) (lines []string) {
	if cmd.Hidden {
		return nil
	}
	line := "command " + cmd.CommandPath()
	lines = append(lines, line)
	for _, alias := range cmd.Aliases {
		lines = append(lines, line+" is also "+alias)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			lines = append(lines, line+" --"+f.Name)
		}
		if !f.Hidden && f.Shorthand != "" {
			lines = append(lines, line+" --"+f.Name+" is also -"+f.Shorthand)
		}
	})
	for _, child := range cmd.Commands() {
		lines = append(lines, commandsOf(child)...)
	}
	return lines
}

// routes asks a broker, since only there do all of them come together.
func routes(t *testing.T) (lines []string) {
	b, err := troupe.Start(t.Context(), troupe.Config{Journal: "memory", HTTP: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	response, err := http.Get("http://" + b.HTTPAddress() + "/api/v1/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var described struct {
		Paths map[string]map[string]json.RawMessage
	}
	if err := json.NewDecoder(response.Body).Decode(&described); err != nil {
		t.Fatal(err)
	}
	for path, methods := range described.Paths {
		for method := range methods {
			lines = append(lines, "route "+path+" "+strings.ToUpper(method))
		}
	}
	return lines
}
