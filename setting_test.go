package troupe

import (
	"reflect"
	"testing"
)

func TestEveryFieldOfASettingReachesTheActors(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Setting]()) {
		var s Setting
		switch value := reflect.ValueOf(&s).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.Pointer:
			value.Set(reflect.ValueOf(new(true)))
		case reflect.String:
			value.SetString("x")
		default:
			value.Set(reflect.ValueOf(None).Convert(field.Type))
		}
		name := field.Name
		if name == "MaxSize" {
			name = "MaxSizeBytes"
		}
		got := reflect.ValueOf(s.forActors()).FieldByName(name).Convert(field.Type)
		if !got.Equal(reflect.ValueOf(s).FieldByIndex(field.Index)) {
			t.Errorf("%s became %v", field.Name, got)
		}
	}
}
