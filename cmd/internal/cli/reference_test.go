package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/troupemq/troupe/mgmt/config"
)

const (
	referenceFile  = "../../../docs/reference.md"
	renewReference = "go test ./cmd/internal/cli -run Reference -write-reference"
)

var writeReference = flag.Bool("write-reference", false, "write docs/reference.md from the code")

func TestTheReferenceIsCurrent(t *testing.T) {
	text := referenceOf(t)
	if *writeReference {
		if err := os.WriteFile(referenceFile, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	kept, err := os.ReadFile(referenceFile)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(kept), "\n"), strings.Split(text, "\n")); diff != "" {
		t.Errorf("docs/reference.md is stale; run: %s\n%s", renewReference, diff)
	}
}

func TestTheReferenceHasEveryVariable(t *testing.T) {
	text := referenceOf(t)
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, read := range regexp.MustCompile(`os\.(?:Getenv|LookupEnv)\("(TROUPE_\w+)"\)`).FindAllSubmatch(source, -1) {
			if !strings.Contains(text, "`"+string(read[1])+"`") {
				t.Errorf("%s reads %s; name it in a flag's help, as $%[2]s", file, read[1])
			}
		}
	}
}

// A referencePage is docs/reference.md as it is being written.
type referencePage struct {
	strings.Builder
	t *testing.T
}

func referenceOf(t *testing.T) string {
	t.Setenv("TROUPE_DATA", "") // It is a flag's default.
	p, root := &referencePage{t: t}, Command()
	fmt.Fprintf(p, `# Reference

Every flag, variable and YAML key. [Configuration](configuration.md) explains the file, sizes and times, and [Commands](commands.md) the commands.
This page is written from the code, by `+"`%s`"+`.
`, renewReference)
	serve, _, _ := root.Find([]string{"serve"})
	p.options(serve)
	p.definitions()
	p.commands(root, serve)
	return p.String()
}

func (p *referencePage) table(columns ...string) {
	p.WriteString("\n")
	p.row(columns...)
	p.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func (p *referencePage) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	p.WriteString("|\n")
}

var (
	variableInHelp = regexp.MustCompile(`\$(TROUPE_\w+)`)
	codeInHelp     = regexp.MustCompile(`--[a-z][a-z-]*|\$\{\w+\}`)
)

func asCode(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// cellsOf gives a flag as it is typed, and its meaning.
func (p *referencePage) cellsOf(f *pflag.Flag) (typed, meaning string) {
	value, meaning := pflag.UnquoteUsage(f)
	if meaning == "" {
		p.t.Errorf("--%s has no help", f.Name)
	}
	meaning = strings.NewReplacer("*", `\*`, "<", `\<`).Replace(meaning)
	meaning = codeInHelp.ReplaceAllString(variableInHelp.ReplaceAllString(meaning, "`$1`"), "`$0`")
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		meaning += " (default " + asCode(f.DefValue) + ")"
	}
	if typed = strings.TrimSpace("--" + f.Name + " " + value); f.Shorthand != "" {
		typed = "-" + f.Shorthand + ", " + typed
	}
	return asCode(typed), meaning
}

func (p *referencePage) options(serve *cobra.Command) {
	p.WriteString("\n## Options\n\nThese are for `troupe serve`. Flag beats variable beats file.\n")
	p.table("flag", "variable", "key", "meaning")
	options := config.Options()
	serve.Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.ContainsFunc(options, func(o config.Option) bool { return o.Flag == f.Name }) {
			p.t.Errorf("config.Options lacks --%s", f.Name)
		}
	})
	for _, o := range options {
		typed, meaning := p.cellsOf(serve.Flag(o.Flag))
		p.row(typed, asCode(o.Variable), asCode(o.Key), meaning)
	}
}

func (p *referencePage) definitions() {
	p.WriteString("\n## Definitions\n\nEach is a list at the top of the YAML file, for `troupe serve --config` and `troupe apply`.\n")
	for _, section := range config.Sections() {
		fmt.Fprintf(p, "\n### %s\n\n%s.\n", section.Name, section.Help)
		p.table("key", "value")
		for _, key := range section.Keys {
			if key.Required {
				key.Help = "required: " + key.Help
			}
			p.row(asCode(key.Name), key.Help)
		}
	}
}

func (p *referencePage) commands(root, serve *cobra.Command) {
	admin, messaging := &cobra.Command{}, &cobra.Command{}
	addAdminFlags(admin)
	new(brokerFlags).add(messaging)
	kinds := []struct {
		name  string
		flags *pflag.FlagSet
	}{{"admin", admin.Flags()}, {"messaging", messaging.Flags()}}

	p.WriteString("\n## Commands\n")
	for _, kind := range kinds {
		fmt.Fprintf(p, "\n### Flags of %s commands\n", kind.name)
		p.table("flag", "meaning")
		kind.flags.VisitAll(func(f *pflag.Flag) { p.row(p.cellsOf(f)) })
	}
	var describe func(cmd *cobra.Command)
	describe = func(cmd *cobra.Command) {
		for _, child := range cmd.Commands() {
			describe(child)
		}
		if cmd.HasSubCommands() || cmd.Hidden || cmd == serve {
			return
		}
		if cmd.Short == "" {
			p.t.Errorf("%s has no summary", cmd.CommandPath())
		}
		summary, own := cmd.Short, flagsOf(cmd.Flags())
		for _, kind := range kinds {
			shared := flagsOf(kind.flags)
			rest := slices.DeleteFunc(slices.Clone(own), func(f *pflag.Flag) bool {
				return slices.ContainsFunc(shared, func(s *pflag.Flag) bool { return s.Name == f.Name && s.Usage == f.Usage })
			})
			if len(rest)+len(shared) == len(own) {
				summary, own = fmt.Sprintf("%s ([%s flags](#flags-of-%[2]s-commands))", summary, kind.name), rest
			}
		}
		p.row("**"+asCode(strings.TrimSuffix(cmd.UseLine(), " [flags]"))+"**", summary)
		for _, f := range own {
			p.row(p.cellsOf(f))
		}
	}
	for _, cmd := range root.Commands() {
		if cmd != serve && !cmd.Hidden {
			fmt.Fprintf(p, "\n### %s\n", cmd.CommandPath())
			p.table("command or flag", "meaning")
			describe(cmd)
		}
	}
}

func flagsOf(set *pflag.FlagSet) (shown []*pflag.Flag) {
	set.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			shown = append(shown, f)
		}
	})
	return shown
}
