package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([.-](txt|md|mit|bsd|apache.*))?$`)

// notices has the licences of all that is linked into the program for t. A module without one is an error.
func (r *release) notices(ctx context.Context, t target) ([]byte, error) {
	list, err := r.run(ctx, t.environment(), "go", "list", "-deps", "-f",
		"{{if and .Module (not .Module.Main)}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}", "./cmd/troupe")
	if err != nil {
		return nil, err
	}
	goRoot, err := r.run(ctx, nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	// Each module's folders, its own first. A package may have a licence of its own.
	folders := map[string][]string{"Go and its standard library": {goRoot}}
	for line := range strings.Lines(list) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		name, top := fields[0], fields[1]
		for dir := fields[2]; len(dir) >= len(top); dir = filepath.Dir(dir) {
			folders[name] = append(folders[name], dir)
		}
	}
	text := []byte("The troupe program includes the software below, unchanged. The source of each module is at\nits path, and `go mod download PATH@VERSION` fetches it.\n")
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		licences, err := licencesIn(name, slices.Compact(slices.Sorted(slices.Values(folders[name]))))
		if err != nil {
			return nil, err
		}
		text = append(text, licences...)
	}
	return text, nil
}

func licencesIn(name string, folders []string) (text []byte, _ error) {
	for _, dir := range folders {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licenceName.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			licence, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n======== %s: %s\n\n%s", name, filepath.ToSlash(path[len(folders[0])+1:]), licence)
		}
	}
	if text == nil {
		return nil, fmt.Errorf("found no licence of %s in %s", name, folders[0])
	}
	return text, nil
}
