// Command types prints the answers of the management API as TypeScript, for the console's type check.
// They are never kept in a file, so they cannot fall behind package admin.
package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/httponly"
)

// answers are those that the console reads. What they hold is found from them.
var answers = []any{
	admin.Actors{}, admin.Addresses{}, admin.Connections{}, admin.Count{}, admin.DeadLetters{}, admin.Diagnosis{}, admin.Events{},
	admin.Messages{}, admin.Overview{}, admin.Permissions{}, admin.Profiles{}, admin.Queues{}, admin.Removal{}, admin.Retries{},
	admin.RetryPreview{}, admin.Roles{}, admin.Sent{}, httponly.Identity{}, httponly.Sites{}, admin.Subscribers{}, admin.Tapped{},
	httponly.Token{}, admin.TopicRemoval{}, admin.Topics{}, admin.Trace{}, admin.Transactions{}, admin.Usage{}, admin.Users{},
	admin.Replicas{}, admin.Bridges{}, admin.Rules{}, admin.Cluster{}, admin.ClusterLinks{},
}

// declarations has the fields of each struct, by its name.
type declarations map[string]string

func main() {
	found := declarations{}
	for _, answer := range answers {
		found.nameOf(reflect.TypeOf(answer))
	}
	fmt.Println("declare namespace Api {")
	for _, name := range slices.Sorted(maps.Keys(found)) {
		fmt.Printf("  interface %s {%s }\n", name, found[name])
	}
	fmt.Println("}")
}

// nameOf declares t, if it needs that.
func (d declarations) nameOf(t reflect.Type) string {
	if t == reflect.TypeFor[time.Time]() {
		return "string"
	}
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Interface:
		return "unknown"
	case reflect.Pointer:
		return d.nameOf(t.Elem()) + " | null"
	case reflect.Slice:
		return "Array<" + d.nameOf(t.Elem()) + ">"
	case reflect.Map:
		return "Record<string, " + d.nameOf(t.Elem()) + ">"
	case reflect.Struct:
		if _, declared := d[t.Name()]; !declared {
			d[t.Name()] = "" // It may hold its own kind.
			d[t.Name()] = d.fieldsOf(t)
		}
		return t.Name()
	default:
		return "number"
	}
}

func (d declarations) fieldsOf(t reflect.Type) (fields string) {
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if strings.Contains(options, "omit") {
			name += "?"
		}
		fields += fmt.Sprintf(" %s: %s;", name, d.nameOf(field.Type))
	}
	return fields
}
