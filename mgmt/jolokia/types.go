package jolokia

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/mgmt/ops"
)

const (
	javaString    = "java.lang.String"
	javaComposite = "javax.management.openmbean.CompositeData"
)

var primitives = map[reflect.Kind]struct{ plain, boxed string }{
	reflect.Bool:    {"boolean", "java.lang.Boolean"},
	reflect.Int:     {"int", "java.lang.Integer"},
	reflect.Int64:   {"long", "java.lang.Long"},
	reflect.Uint64:  {"long", "java.lang.Long"},
	reflect.Float64: {"double", "java.lang.Double"},
}

// knownFields spares each item of a long list the reflection.
var knownFields sync.Map

// fieldsOf gives those that JSON has. Nobody changes the result.
func fieldsOf(t reflect.Type) []reflect.StructField {
	fields, known := knownFields.Load(t)
	if !known {
		fields = slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
			return f.Anonymous || !f.IsExported() || jsonName(f) == "-"
		})
		knownFields.Store(t, fields)
	}
	return fields.([]reflect.StructField)
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func pointedTo(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func isComposite(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]() && t != reflect.TypeFor[admin.Text]()
}

// javaType is the class by which JMX knows a value.
func javaType(t reflect.Type) string {
	if primitive, ok := primitives[pointedTo(t).Kind()]; ok {
		return primitive.plain
	}
	if t == reflect.TypeFor[bare.Nothing]() {
		return "void"
	}
	return boxedType(t)
}

func boxedType(t reflect.Type) string {
	t = pointedTo(t)
	switch primitive, isPrimitive := primitives[t.Kind()]; {
	case isPrimitive:
		return primitive.boxed
	case t.Kind() == reflect.Slice:
		return "[L" + boxedType(t.Elem()) + ";"
	case isComposite(t):
		return javaComposite
	}
	return javaString
}

// openType tells the JMX connector how to build a value that jconsole can open.
// A map's keys are not known in advance, so it is a String of JSON.
func openType(t reflect.Type) any {
	switch t = pointedTo(t); {
	case t == reflect.TypeFor[bare.Nothing]():
		return "java.lang.Void"
	case t.Kind() == reflect.Slice:
		class := boxedType(t)
		return object{"kind": "array", "type": class, "class": class, "desc": "a list", "primitive": false, "dimension": 1, "elemType": openType(t.Elem())}
	case isComposite(t):
		items := object{}
		for _, f := range fieldsOf(t) {
			items[jsonName(f)] = openType(f.Type)
		}
		return object{"kind": "composite", "type": domain + "." + t.Name(), "class": javaComposite, "desc": t.Name(), "items": items}
	}
	return boxedType(t)
}

// paramType is one that jconsole has a field for. It cannot leave a number or a boolean
// blank, so a parameter for which "not given" differs from zero is a String.
func paramType(op *ops.Operation, p *ops.Param) string {
	primitive, ok := primitives[p.Type.Kind()]
	if !ok || p.Size || !p.Required && tellsZeroFromNone(op, p) {
		return javaString
	}
	return primitive.plain
}

func tellsZeroFromNone(op *ops.Operation, p *ops.Param) bool {
	return slices.ContainsFunc(fieldsOf(op.Input), func(f reflect.StructField) bool {
		return jsonName(f) == p.Name && f.Type.Kind() == reflect.Pointer
	})
}

func (m *method) signature() string {
	types := make([]string, len(m.params))
	for i, p := range m.params {
		types[i] = paramType(m.op, p)
	}
	return "(" + strings.Join(types, ",") + ")"
}
