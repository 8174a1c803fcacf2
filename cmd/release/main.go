// Command release builds what a release of Troupe consists of: an archive for each
// platform, a Debian package for each Linux one, and their checksums.
//
//	go run ./cmd/release [--version v1.2.3] [--targets linux/amd64,...] [--out dist]
//
// It needs only Go. The same source, version and Go give the same bytes.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// A target is a platform, in Go's words. Debian's for the two processors are the same.
type target struct{ os, arch string }

type release struct {
	root, out  string
	version    string // with its v
	maintainer string
	time       time.Time // of every file
	targets    []target
	log        io.Writer
	// compile returns the troupe command. Tests put something cheaper here.
	compile func(context.Context, target) ([]byte, error)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	if stop(); err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	r := &release{}
	r.compile = r.goBuild
	var targets []string
	var database string
	cmd := &cobra.Command{
		Use: "release", Short: "Build Troupe's archives and Debian packages", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			r.log = cmd.ErrOrStderr()
			if r.targets, err = parseTargets(targets); err != nil {
				return err
			}
			if err := r.identify(ctx); err != nil {
				return err
			}
			if err := checkEmpty(r.out); err != nil {
				return err
			}
			if err := r.checkVulnerabilities(ctx, database, r.govulncheck); err != nil {
				return err
			}
			return r.write(ctx)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&r.version, "version", "", "call it this `VERSION`, such as v1.2.3 (default the commit's tag, or else one that names the commit)")
	flags.StringSliceVar(&targets, "targets", allTargets, "build for these, each as `OS/ARCH`")
	flags.StringVar(&r.out, "out", "dist", "write to this `DIR`, which must be empty or absent")
	flags.StringVar(&r.maintainer, "maintainer", "Troupe maintainers <troupe@example.org>", "whom the Debian packages name, as `\"NAME <ADDRESS>\"`")
	flags.StringVar(&database, "vuln-db", "https://vuln.go.dev", "have govulncheck ask the database at this `URL`; empty skips it")
	return cmd
}

func parseTargets(names []string) (targets []target, _ error) {
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !slices.Contains(allTargets, name) {
			return nil, fmt.Errorf("--targets: %q is not one of %s", name, strings.Join(allTargets, ", "))
		}
		system, arch, _ := strings.Cut(name, "/")
		targets = append(targets, target{system, arch})
	}
	return targets, nil
}

// checkEmpty keeps the files of two releases from being published as one.
func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; remove it, or give another --out", dir)
	} else if os.IsNotExist(err) {
		return nil
	}
	return err
}

// write ends with the checksums, so a directory that has them is whole.
func (r *release) write(ctx context.Context) error {
	common, err := r.gather()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, t := range r.targets {
		fmt.Fprintf(r.log, "building %s for %s/%s\n", r.version, t.os, t.arch)
		products, err := r.pack(ctx, t, common)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", t.os, t.arch, err)
		}
		for _, product := range products {
			if err := os.WriteFile(filepath.Join(r.out, product.path), product.data, 0o644); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(product.data), product.path)
		}
	}
	fmt.Fprintf(r.log, "%s has:\n%s", r.out, sums)
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), sums, 0o644)
}

func (r *release) pack(ctx context.Context, t target, c contents) (_ []file, err error) {
	if c.program, err = r.compile(ctx, t); err != nil {
		return nil, err
	}
	if c.notices, err = r.notices(ctx, t); err != nil {
		return nil, err
	}
	archive, err := r.archive(t, c)
	if err != nil || t.os != "linux" {
		return []file{archive}, err
	}
	deb, err := r.deb(t, c)
	return []file{archive, deb}, err
}
