package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/troupemq/troupe"
)

const module = "github.com/troupemq/troupe"

var versionSyntax = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?$`)

// identify finds the source, its time and its version.
func (r *release) identify(ctx context.Context) (err error) {
	if r.root, err = r.run(ctx, nil, "go", "list", "-m", "-f", "{{.Dir}}", module); err != nil {
		return fmt.Errorf("run this within Troupe's source: %w", err)
	}
	git := func(args ...string) string {
		out, _ := r.run(ctx, nil, "git", args...) // The source need not be a clone.
		return out
	}
	seconds, err := strconv.ParseInt(cmp.Or(os.Getenv("SOURCE_DATE_EPOCH"), git("log", "-1", "--format=%ct")), 10, 64)
	if err != nil {
		return fmt.Errorf("the files need a time; build from a clone, or set SOURCE_DATE_EPOCH to seconds since 1970: %w", err)
	}
	r.time = time.Unix(seconds, 0).UTC()
	if r.version == "" {
		r.version = git("describe", "--tags", "--exact-match", "--match", "v*")
		if r.version == "" {
			next, _, _ := strings.Cut(troupe.Version(), "-")
			r.version = strings.TrimSuffix(next+"-devel."+r.time.Format("20060102150405-")+git("rev-parse", "--short=12", "HEAD"), "-")
		}
		if git("status", "--porcelain", "--untracked-files=no") != "" {
			r.version += "-dirty"
		}
	}
	if !versionSyntax.MatchString(r.version) {
		return fmt.Errorf("%q is not a version such as v1.2.3 or v1.2.3-rc.1; give --version", r.version)
	}
	return nil
}

// run returns the trimmed output of a command in the source's root.
func (r *release) run(ctx context.Context, env []string, name string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.root, append(os.Environ(), env...), &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", name, args[0], err, out, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

// environment leaves the builder's own settings no say in the program.
func (t target) environment() []string {
	return []string{"GOOS=" + t.os, "GOARCH=" + t.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off", "GOFLAGS=-trimpath -buildvcs=false"}
}

func (r *release) goBuild(ctx context.Context, t target) ([]byte, error) {
	dir, err := os.MkdirTemp("", "troupe-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "troupe")
	if _, err := r.run(ctx, t.environment(), "go", "build", "-ldflags=-s -w -X "+module+".released="+r.version, "-o", program, "./cmd/troupe"); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
}
