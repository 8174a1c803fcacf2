// Package determinism finds what would keep a seed from giving the same run twice.
//
// Its test applies it to every package of this module that the simulator
// imports, so a new file is checked without being listed. It judges each file
// by what that file names, and does not follow calls.
package determinism

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A Kind is one source of difference between runs.
type Kind string

// The kinds.
const (
	WallTime   Kind = "wall time"
	Goroutine  Kind = "goroutine"
	Channel    Kind = "channel"
	Lock       Kind = "lock"
	Sleep      Kind = "sleep"
	Randomness Kind = "global randomness"
	MapOrder   Kind = "map order"
	Pool       Kind = "pool"
	IO         Kind = "blocking I/O"
	// IdleMarker is a [Marker] that excuses nothing.
	IdleMarker Kind = "idle marker"
)

// Marker starts the comment that says why a line's map order cannot matter.
const Marker = "// Any order: "

// Mode is what [Inspect] needs of a package.
const Mode = packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo

// A Finding is one use of something forbidden.
type Finding struct {
	Position token.Position
	Kind     Kind
	What     string
}

func (f Finding) String() string { return fmt.Sprintf("%v: %s: %s", f.Position, f.Kind, f.What) }

// Inspect returns the findings in p's files.
func Inspect(p *packages.Package) (findings []Finding) {
	for _, file := range p.Syntax {
		in := inspector{Package: p, sorted: map[*ast.Ident]bool{}}
		ast.Inspect(file, in.visit)
		in.applyMarkers(file)
		findings = append(findings, in.findings...)
	}
	return findings
}

type inspector struct {
	*packages.Package
	sorted   map[*ast.Ident]bool // the functions whose results go straight into a sort
	findings []Finding
}

func (in *inspector) add(node ast.Node, kind Kind, what string) {
	in.findings = append(in.findings, Finding{in.Fset.Position(node.Pos()), kind, what})
}

func (in *inspector) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.GoStmt:
		in.add(n, Goroutine, "go")
	case *ast.SelectStmt, *ast.SendStmt, *ast.ChanType:
		in.add(n, Channel, "chan or select")
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			in.add(n, Channel, "<-")
		}
	case *ast.RangeStmt:
		switch over := in.TypesInfo.TypeOf(n.X); {
		case mayBe[*types.Map](over):
			in.add(n, MapOrder, "range over a map")
		case mayBe[*types.Chan](over):
			in.add(n, Channel, "range over a channel")
		}
	case *ast.CallExpr:
		// SortedFunc does not count: it leaves equal elements in the map's order.
		if sort := callee(n); sort != nil && qualifiedName(in.TypesInfo.Uses[sort]) == "slices.Sorted" {
			if inner, ok := n.Args[0].(*ast.CallExpr); ok {
				in.sorted[callee(inner)] = true
			}
		}
	case *ast.Ident:
		object := in.TypesInfo.Uses[n]
		if kind := kindOf(object); kind != "" && (kind != MapOrder || !in.sorted[n]) {
			in.add(n, kind, qualifiedName(object))
		}
	}
	return true
}

// mayBe reports whether t is a T, or a type parameter that allows one.
func mayBe[T types.Type](t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Interface:
		return slices.ContainsFunc(slices.Collect(t.EmbeddedTypes()), mayBe[T])
	case *types.Union:
		return slices.ContainsFunc(slices.Collect(t.Terms()), func(term *types.Term) bool { return mayBe[T](term.Type()) })
	case T:
		return true
	}
	return false
}

func callee(call *ast.CallExpr) *ast.Ident {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	return nil
}

func (in *inspector) applyMarkers(file *ast.File) {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !strings.HasPrefix(comment.Text, Marker) {
				continue
			}
			line, before := in.Fset.Position(comment.Pos()).Line, len(in.findings)
			in.findings = slices.DeleteFunc(in.findings, func(f Finding) bool { return f.Kind == MapOrder && f.Position.Line == line })
			if len(in.findings) == before {
				in.add(comment, IdleMarker, "nothing on this line depends on a map's order")
			}
		}
	}
}
