package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/troupemq/troupe/cmd/internal/cli"
	"github.com/troupemq/troupe/mgmt/config"
)

// A file's path has slashes.
type file struct {
	path       string
	data       []byte
	executable bool
}

// contents are what archives and packages each lay out in their own way.
type contents struct {
	program, licence, notices   []byte
	bash, zsh, fish, powerShell []byte
	manual                      []file // README.md and docs/
	manPages                    []file // man1/troupe.1 and so on
}

// gather returns the contents that are the same for every target.
func (r *release) gather() (c contents, err error) {
	source := os.DirFS(r.root)
	if c.licence, err = fs.ReadFile(source, "LICENSE"); err != nil {
		return c, err
	}
	paths, err := fs.Glob(source, "docs/*.*")
	if err != nil {
		return c, err
	}
	for _, path := range append(paths, "README.md") {
		data, err := fs.ReadFile(source, path)
		if err != nil {
			return c, err
		}
		c.manual = append(c.manual, file{path: path, data: data})
	}

	if err := os.Unsetenv("TROUPE_DATA"); err != nil { // It would show as a flag's default.
		return c, err
	}
	root := cli.Command()
	var bash, zsh, fish, powerShell bytes.Buffer
	err = errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh),
		root.GenFishCompletion(&fish, true), root.GenPowerShellCompletionWithDesc(&powerShell))
	if err != nil {
		return c, err
	}
	c.bash, c.zsh, c.fish, c.powerShell = bash.Bytes(), zsh.Bytes(), fish.Bytes(), powerShell.Bytes()
	c.manPages, err = r.manPages(root)
	c.manPages = append(c.manPages, r.configurationPage())
	return c, err
}

func (r *release) manPages(cmd *cobra.Command) ([]file, error) {
	var page bytes.Buffer
	cmd.DisableAutoGenTag = true
	if err := doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Date: &r.time, Source: "Troupe " + r.version, Manual: "Troupe"}, &page); err != nil {
		return nil, err
	}
	pages := []file{{path: "man1/" + strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1", data: page.Bytes()}}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			more, err := r.manPages(child)
			if err != nil {
				return nil, err
			}
			pages = append(pages, more...)
		}
	}
	return pages, nil
}

func (r *release) configurationPage() file {
	page := fmt.Appendf(nil, `%% "TROUPE.YAML" "5" "%s" "Troupe %s" "Troupe"
# NAME
troupe.yaml - the file of troupe serve and troupe apply

# DESCRIPTION
Each flag of **troupe-serve(1)** but for **--config** and **--set** is also a key at the top of the file: **--memory-limit** is **memory_limit**.
Beside those stand the lists below. **${NAME}** and **${NAME:-default}** are filled in from **--set** or the environment.
`, r.time.Format("Jan 2006"), r.version)
	for _, section := range config.Sections() {
		page = fmt.Appendf(page, "\n# %s\nThe list **%s**. %s.\n", strings.ToUpper(section.Name), section.Name, section.Help)
		for _, key := range section.Keys {
			if key.Required {
				key.Help = "required: " + key.Help
			}
			page = fmt.Appendf(page, "\n**%s**\n: %s\n", key.Name, key.Help)
		}
	}
	page = append(page, "\n# SEE ALSO\n**troupe-serve(1)**, **troupe-apply(1)**\n"...)
	return file{path: "man5/troupe.yaml.5", data: md2man.Render(page)}
}
