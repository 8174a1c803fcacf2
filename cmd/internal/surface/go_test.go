package surface

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/troupemq/troupe"

var public = []string{module, module + "/wire/client", module + "/mgmt/admin", module + "/sim", module + "/sim/troupetest"}

// unpromised are exported only for Troupe's own packages, and their comments say so.
var unpromised = []string{
	"troupe.World", "troupe.Assemble", "troupe.Assembly", "troupe.ReplicaWorld", "troupe.RunReplica",
	"admin.NewClient", "admin.Transport",
}

func TestTheGoAPIOnlyGrows(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load %v: %v", public, err)
	}
	l := lister{t: t, names: map[string]string{}}
	var promised []types.Object
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if o := p.Types.Scope().Lookup(name); o.Exported() && !slices.Contains(unpromised, shortName(o)) {
				promised = append(promised, o)
				l.name(o)
			}
		}
	}
	for _, o := range promised {
		l.list(o)
	}
	holdTo(t, "testdata/go.txt", l.lines)
}

// A lister writes a line for each thing that a program can name. It leaves out what may
// change unnoticed: the names of parameters, and the package that an alias leads to.
type lister struct {
	t *testing.T
	// names has what programs call each type of this module, by its full name.
	names map[string]string
	lines []string
}

func shortName(o types.Object) string { return o.Pkg().Name() + "." + o.Name() }

func fullName(o types.Object) string { return o.Pkg().Path() + "." + o.Name() }

func (l *lister) name(o types.Object) {
	if _, isType := o.(*types.TypeName); !isType {
		return
	}
	if named, ok := types.Unalias(o.Type()).(*types.Named); ok && (named.Obj() == o || !slices.Contains(public, named.Obj().Pkg().Path())) {
		l.names[fullName(named.Obj())] = shortName(o)
	}
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func (l *lister) list(o types.Object) {
	switch name := shortName(o); o := o.(type) {
	case *types.Const:
		l.add("%s const %s = %s", name, l.spell(o.Type()), o.Val().ExactString())
	case *types.Var:
		l.add("%s var %s", name, l.spell(o.Type()))
	case *types.Func:
		l.add("%s %s", name, l.spell(o.Type()))
	case *types.TypeName:
		if other := l.spell(o.Type()); other != name {
			l.add("%s type = %s", name, other)
		} else {
			l.listType(name, o.Type())
		}
	}
}

func (l *lister) listType(name string, t types.Type) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add("%s type struct", name)
		l.listFields(name, under)
	default:
		l.add("%s type %s", name, l.spell(under))
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		switch m := method.Obj(); {
		case !m.Exported():
		case ofValue.Lookup(m.Pkg(), m.Name()) != nil:
			l.add("%s.%s method %s", name, m.Name(), l.spell(m.Type()))
		default:
			l.add("%s.%s pointer method %s", name, m.Name(), l.spell(m.Type()))
		}
	}
}

func (l *lister) listFields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		f, line := s.Field(i), "field"
		if f.Embedded() {
			line = "embedded"
		}
		if inner, ok := f.Type().Underlying().(*types.Struct); ok && f.Embedded() && !f.Exported() {
			l.listFields(name, inner)
		} else if f.Exported() {
			line += " " + l.spell(f.Type())
			if key, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ","); key != "" && key != "-" {
				line += ", in JSON " + key
			}
			l.add("%s.%s %s", name, f.Name(), line)
		}
	}
}

// spell fails the test at a type of this module that programs have no name for.
func (l *lister) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return l.spellNamed(t)
	case *types.Pointer:
		return "*" + l.spell(t.Elem())
	case *types.Slice:
		return "[]" + l.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.spell(t.Elem()))
	case *types.Map:
		return "map[" + l.spell(t.Key()) + "]" + l.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + l.spell(t.Elem())
	case *types.Signature:
		return "func" + l.spellSignature(t)
	case *types.Interface:
		return l.spellInterface(t)
	default:
		return t.String()
	}
}

func (l *lister) spellNamed(t *types.Named) string {
	o := t.Obj()
	if o.Pkg() == nil {
		return o.Name()
	}
	name, known := l.names[fullName(o)]
	if !known {
		if name = fullName(o); strings.HasPrefix(name, module) {
			l.t.Errorf("the public API exposes %s, which is no part of it", name)
		}
	}
	var arguments []string
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, l.spell(argument))
	}
	if len(arguments) > 0 {
		name += "[" + strings.Join(arguments, ", ") + "]"
	}
	return name
}

func (l *lister) spellSignature(s *types.Signature) string {
	params, results := l.spellAll(s.Params()), l.spellAll(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (l *lister) spellAll(tuple *types.Tuple) (all []string) {
	for v := range tuple.Variables() {
		all = append(all, l.spell(v.Type()))
	}
	return all
}

// spellInterface has all methods in one line, since one more would break a program that implements it.
func (l *lister) spellInterface(t *types.Interface) string {
	if t.Empty() {
		return "any"
	}
	var methods []string
	for m := range t.Methods() {
		if m.Exported() {
			methods = append(methods, m.Name()+l.spellSignature(m.Signature()))
		} else {
			methods = append(methods, "sealed")
		}
	}
	return "interface{" + strings.Join(slices.Compact(methods), "; ") + "}"
}
