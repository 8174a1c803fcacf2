package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/mgmt/config"
)

const moduleRoot = "../../.."

// A manualPage is a Markdown file, taken apart.
type manualPage struct {
	prose   string   // without code
	code    []string // the lines of blocks, and the spans
	yaml    []string
	anchors map[string]bool
}

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	indentedLine = regexp.MustCompile(`(?m)^    .*$`)
	codeSpan     = regexp.MustCompile("`[^`\n]+`")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	linkTarget   = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	// A command starts a line, or follows a prompt, variables, a pipe or a parenthesis.
	commandLine = regexp.MustCompile(`(?:^\s*(?:\$ )?(?:\w+=\S+ +)*|[|(&] *)(?:troupe|go run \./cmd/troupe) +(.*)`)
	quotedText  = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	commandEnd  = regexp.MustCompile(` \| \w| [#&]|[;)]`)
	commandWord = regexp.MustCompile(`^[a-z][a-z-]*$`)
	longFlag    = regexp.MustCompile(`(?:^|[ \[])--([a-z][a-z0-9-]*)`)
)

func parsePage(text string) manualPage {
	page := manualPage{anchors: map[string]bool{}}
	text = strings.ReplaceAll(text, "\\\n", " ")
	for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
		if block[1] == "yaml" {
			page.yaml = append(page.yaml, block[2])
		}
		page.code = append(page.code, strings.Split(block[2], "\n")...)
	}
	text = fencedBlock.ReplaceAllString(text, "")
	page.code = append(page.code, indentedLine.FindAllString(text, -1)...)
	text = indentedLine.ReplaceAllString(text, "")
	for _, title := range heading.FindAllStringSubmatch(text, -1) {
		page.anchors[strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
	}
	for _, span := range codeSpan.FindAllString(text, -1) {
		page.code = append(page.code, strings.Trim(span, "`"))
	}
	page.prose = codeSpan.ReplaceAllString(text, "")
	return page
}

// readManual returns the module's Markdown files by path.
func readManual(t *testing.T) map[string]manualPage {
	pages := map[string]manualPage{}
	check(t, filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && path != moduleRoot && (name[0] == '.' || name == "node_modules" || name == "testdata") {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			var text []byte
			text, err = os.ReadFile(path)
			pages[path] = parsePage(string(text))
		}
		return err
	}))
	return pages
}

func TestManualLinksResolve(t *testing.T) {
	pages, index := readManual(t), filepath.Join(moduleRoot, "docs", "README.md")
	listed := map[string]bool{index: true}
	for path, page := range pages {
		for _, link := range linkTarget.FindAllStringSubmatch(page.prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, link[1])
			} else if anchor != "" && !pages[target].anchors[anchor] {
				t.Errorf("%s links to %s, which is no heading", path, link[1])
			}
			listed[target] = listed[target] || path == index
		}
	}
	for path := range pages {
		if filepath.Dir(path) == filepath.Dir(index) && !listed[path] {
			t.Errorf("%s does not list %s", index, path)
		}
	}
}

func TestManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root, seen := rootCommand(), 0
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, page := range readManual(t) {
		for _, code := range page.code {
			for rest := quotedText.ReplaceAllString(code, "TEXT"); ; {
				found := commandLine.FindStringSubmatch(rest)
				if found == nil {
					break
				}
				line := commandEnd.Split(found[1], 2)[0]
				rest = found[1][len(line):]
				seen++
				if unknown := unknownWords(root, line); len(unknown) > 0 {
					t.Errorf("%s: troupe %s: there is no %s", path, line, strings.Join(unknown, ", "))
				}
			}
		}
	}
	if seen < 100 {
		t.Errorf("found only %d commands", seen)
	}
}

// unknownWords returns the subcommand or the flags of a command line that do not exist.
func unknownWords(cmd *cobra.Command, line string) (unknown []string) {
	for _, word := range strings.Fields(line) {
		if !cmd.HasSubCommands() || !commandWord.MatchString(word) {
			break
		}
		at := slices.IndexFunc(cmd.Commands(), func(sub *cobra.Command) bool { return sub.Name() == word || sub.HasAlias(word) })
		if at < 0 {
			return []string{word}
		}
		cmd = cmd.Commands()[at]
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, flag := range longFlag.FindAllStringSubmatch(line, -1) {
		if cmd.Flag(flag[1]) == nil {
			unknown = append(unknown, "--"+flag[1])
		}
	}
	return unknown
}

func TestManualHasValidYAML(t *testing.T) {
	variables := func(string) (string, bool) { return "text", true }
	seen := 0
	for path, page := range readManual(t) {
		for _, sample := range page.yaml {
			seen++
			if _, err := config.ReadDocument("sample", strings.NewReader(sample), variables); err != nil {
				t.Errorf("%s: %v, in\n%s", path, err, sample)
			}
		}
	}
	if seen == 0 {
		t.Error("found no sample")
	}
}
