package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const root = "../../.."

func TestEveryBugStillApplies(t *testing.T) {
	for _, b := range bugs {
		text, err := b.apply(root)
		if err == nil {
			_, err = parser.ParseFile(token.NewFileSet(), b.file, text, 0)
		}
		if err != nil {
			t.Errorf("%s: %v", b.name, err)
		}
	}
}

func TestTextThatIsGoneOrRepeatedIsRefused(t *testing.T) {
	for _, old := range []string{"no such text", "func "} {
		if _, err := (&bug{file: "actors/queue.go", old: old}).apply(root); err == nil {
			t.Errorf("%q was replaced", old)
		}
	}
}

// The names come from the source, so that a new checker needs a bug without being listed here.
func TestEveryCheckerHasABug(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "../check/ledger.go", nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	checkers := 0
	for _, declaration := range file.Decls {
		if group, ok := declaration.(*ast.GenDecl); ok && group.Doc.Text() == "The names of the checks.\n" {
			for _, spec := range group.Specs {
				checkers++
				name, _ := strconv.Unquote(spec.(*ast.ValueSpec).Values[0].(*ast.BasicLit).Value)
				if !slices.ContainsFunc(bugs, func(b bug) bool { return b.check == name }) {
					t.Errorf("no planted bug shows that %q can fail", name)
				}
			}
		}
	}
	if checkers == 0 {
		t.Error("found no checkers")
	}
}

func TestTheManualListsEveryBug(t *testing.T) {
	manual, err := os.ReadFile(root + "/docs/testing.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range bugs {
		if !strings.Contains(string(manual), "| `"+b.name+"` |") {
			t.Errorf("docs/testing.md lacks %s", b.name)
		}
	}
}
