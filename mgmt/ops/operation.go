// Package ops is the one table of management operations. Each is defined once,
// with its parameters, its permission and its route; HTTP, Jolokia, the
// management address, the command line and the Go API all serve [Table].
//
// Start with [New] and [Manager.Call].
package ops

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// An Operation is one row of the [Table].
type Operation struct {
	// Name is NOUN.VERB, which are its words on the command line.
	Name    string
	Summary string
	Method  string
	// Paths lie under /api/v1, and name parameters in braces. One that has more of them comes first.
	Paths []string
	// Status is that of its success over HTTP.
	Status int
	// Needs says in words what right it takes.
	Needs  string
	Params []Param
	// Input and Output are types of package admin, or of package bare.
	Input, Output reflect.Type

	permit func(c *call, input reflect.Value) error
	run    func(c *call, input any) (any, error)
}

// Changes reports whether the operation may change the broker.
func (op *Operation) Changes() bool { return op.Method != http.MethodGet }

// Param returns nil if there is none of that name.
func (op *Operation) Param(name string) *Param {
	if i := slices.IndexFunc(op.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &op.Params[i]
	}
	return nil
}

// Lookup returns nil if there is no such operation.
func Lookup(name string) *Operation {
	if i := slices.IndexFunc(Table, func(op *Operation) bool { return op.Name == name }); i >= 0 {
		return Table[i]
	}
	return nil
}

// define takes a route as "METHOD PATH...".
func define[In, Out any](name, route string, g guard, run func(*call, In) (Out, error), summary string) *Operation {
	words := strings.Fields(route)
	op := &Operation{
		Name: name, Summary: summary, Method: words[0], Paths: words[1:], Status: http.StatusOK, Needs: g.needs,
		Input: reflect.TypeFor[In](), Output: reflect.TypeFor[Out](), Params: ParamsOf(reflect.TypeFor[In]()),
		permit: g.permit, run: func(c *call, input any) (any, error) { return run(c, input.(In)) },
	}
	if strings.HasSuffix(name, ".create") || strings.HasSuffix(name, ".add") {
		op.Status = http.StatusCreated
	}
	return op
}
