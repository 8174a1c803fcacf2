package main

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/mgmt/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantParts(t *testing.T, text []byte, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("no %q in:\n%.1000s", part, text)
		}
	}
}

// tool has a program that is not ours read what we have written. If it is missing,
// the test is skipped, or fails if REQUIRE_CLIENTS=1.
func tool(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("REQUIRE_CLIENTS") != "1" {
		t.Skip(err)
	}
	return run(t, name, args...)
}

func run(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return out
}

// A script stands in for the program, whose build would take minutes.
func TestARelease(t *testing.T) {
	r := &release{
		root: "../..", out: t.TempDir(), version: "v1.2.3-rc.1", maintainer: "Ann <ann@example.org>", time: time.Unix(1e9, 0).UTC(), log: io.Discard,
		targets: must(parseTargets([]string{"windows/arm64", "linux/amd64"})),
		compile: func(_ context.Context, t target) ([]byte, error) { return []byte("#!/bin/sh\necho for " + t.os), nil },
	}
	if err := r.write(t.Context()); err != nil {
		t.Fatal(err)
	}
	read := func(path ...string) []byte { return must(os.ReadFile(filepath.Join(path...))) }
	const tarball, zipped, deb = "troupe_1.2.3-rc.1_linux_amd64", "troupe_1.2.3-rc.1_windows_arm64", "troupe_1.2.3~rc.1_amd64.deb"
	sums := read(r.out, "SHA256SUMS")
	for _, name := range []string{tarball + ".tar.gz", zipped + ".zip", deb} {
		wantParts(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256(read(r.out, name)), name))
	}
	if checkEmpty(r.out) == nil {
		t.Error("a second release may go into the same directory")
	}

	t.Run("is reproducible", func(t *testing.T) {
		for _, product := range must(r.pack(t.Context(), r.targets[0], must(r.gather()))) {
			wantParts(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256(product.data), product.path))
		}
	})
	t.Run("tarball", func(t *testing.T) {
		dir := t.TempDir()
		tool(t, "tar", "-xzf", filepath.Join(r.out, tarball+".tar.gz"), "-C", dir)
		dir = filepath.Join(dir, tarball)
		wantParts(t, run(t, filepath.Join(dir, "troupe")), "for linux")
		wantParts(t, read(dir, "LICENSE"), "Apache License")
		wantParts(t, read(dir, "THIRD-PARTY-NOTICES"), "github.com/panjf2000/gnet/v2 v2.", "Go and its standard library: LICENSE", "Mozilla Public License")
		wantParts(t, read(dir, "completions/_troupe"), "#compdef troupe")
		wantParts(t, read(dir, "man/man1/troupe-serve.1"), "memory-limit", "Troupe v1.2.3-rc.1")
		wantParts(t, read(dir, "man/man5/troupe.yaml.5"), "max_deliveries")
		wantParts(t, read(dir, "docs/reference.md"), "TROUPE_DATA")
	})
	t.Run("zip", func(t *testing.T) {
		archive := must(zip.OpenReader(filepath.Join(r.out, zipped+".zip")))
		defer archive.Close()
		wantParts(t, must(fs.ReadFile(archive, zipped+"/troupe.exe")), "for windows")
		wantParts(t, must(fs.ReadFile(archive, zipped+"/THIRD-PARTY-NOTICES")), "mousetrap") // Only Windows links it.
	})
	t.Run("deb", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "root")
		tool(t, "dpkg-deb", "--raw-extract", filepath.Join(r.out, deb), dir)
		wantParts(t, tool(t, "dpkg-deb", "--field", filepath.Join(r.out, deb)), "Version: 1.2.3~rc.1\n", "Architecture: amd64\n", "Maintainer: Ann <")
		tool(t, "dpkg", "--compare-versions", debianVersion(r.version), "lt", debianVersion("v1.2.3"))
		tool(t, "sh", "-c", `cd "$0" && md5sum --quiet -c DEBIAN/md5sums`, dir)
		wantParts(t, run(t, filepath.Join(dir, "usr/bin/troupe")), "for linux")
		wantParts(t, read(dir, "lib/systemd/system/troupe.service"), "User=troupe\n", "--config "+string(read(dir, "DEBIAN/conffiles")))
		wantParts(t, tool(t, "gzip", "-dc", filepath.Join(dir, "usr/share/man/man1/troupe-queue-list.1.gz")), ".TH")
		// dpkg removes what a package owns, and the scripts must remove nothing.
		if _, err := os.Stat(filepath.Join(dir, "var")); err == nil {
			t.Error("the package owns something under /var")
		}
		for _, script := range []string{"postinst", "prerm", "postrm"} {
			tool(t, "sh", "-n", filepath.Join(dir, "DEBIAN", script))
			if found := regexp.MustCompile(`\b(rm|rmdir|find|deluser|userdel)\b`).Find(read(dir, "DEBIAN", script)); found != nil {
				t.Errorf("%s has %s", script, found)
			}
		}
	})
}

func TestTheShippedConfigurationsAreValid(t *testing.T) {
	packaged := string(must(os.ReadFile("debian/troupe.yaml")))
	for name, c := range map[string]struct {
		text  string
		users int
	}{
		"packaged":    {packaged, 0},
		"uncommented": {regexp.MustCompile(`(?m)^#(\w|  )`).ReplaceAllString(packaged, "$1"), 1},
		"container":   {string(must(os.ReadFile("container/troupe.yaml"))), 1},
	} {
		file, err := config.ReadDocument(name, strings.NewReader(c.text), func(string) (string, bool) { return "value", true })
		if err != nil || len(file.Document.Users) != c.users {
			t.Errorf("%s: got %+v, %v", name, file.Document, err)
		}
	}
}

func TestAFindingFailsAndAMissingDatabaseIsSaid(t *testing.T) {
	database := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/index/db.json.gz" {
			http.NotFound(w, request)
		}
	}))
	defer database.Close()
	finding := errors.New("GO-0000-0000")
	for url, want := range map[string]error{database.URL: finding, database.URL + "/gone": nil, "": nil} {
		var log strings.Builder
		err := (&release{log: &log}).checkVulnerabilities(t.Context(), url, func(context.Context, string) error { return finding })
		if !errors.Is(err, want) || strings.Contains(log.String(), "NOT checked") != (want == nil) {
			t.Errorf("%q: got %v and %q", url, err, &log)
		}
	}
}

func TestMistakesAreRefusedBeforeAnyBuild(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "1")
	for flag, want := range map[string]string{"--targets=plan9/386": "is not one of", "--targets=": "is not one of", "--version=1.0": "is not a version", "--out=.": "is not empty"} {
		cmd := command()
		cmd.SetArgs([]string{"--vuln-db=", flag})
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flag, err, want)
		}
	}
}
