package config

import (
	"maps"
	"testing"
)

func TestEveryKeyIsDescribedAndNoOther(t *testing.T) {
	unused := maps.Clone(keyHelp)
	check := func(path string, key FileKey) {
		if delete(unused, path); key.Help == "" {
			t.Errorf("%s has no description; add one to keyHelp", path)
		}
	}
	for _, section := range Sections() {
		check(section.Name, section)
		for _, key := range section.Keys {
			check(section.Name+"."+key.Name, key)
		}
	}
	for path := range unused {
		t.Errorf("keyHelp describes %s, which the file does not have", path)
	}
}
