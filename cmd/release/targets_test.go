package main

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Compiling for a target takes two minutes of CPU. Checking types, in the libraries too, finds
// the same mistakes: a file without its constraint, or a call that one system lacks.
func TestTheSourceTypeChecksForOtherTargets(t *testing.T) {
	targets, err := parseTargets([]string{"linux/arm64", "darwin/arm64", "windows/amd64"})
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range targets {
		t.Run(target.os+"_"+target.arch, func(t *testing.T) {
			loaded, err := packages.Load(&packages.Config{
				// In this mode go/packages reads the source and has nothing compiled.
				Mode: packages.NeedTypes | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax,
				Env:  append(os.Environ(), target.environment()...),
			}, module+"/...")
			if err != nil || len(loaded) == 0 {
				t.Fatalf("%d packages, %v", len(loaded), err)
			}
			packages.Visit(loaded, nil, func(p *packages.Package) {
				for _, err := range p.Errors {
					t.Error(err)
				}
			})
		})
	}
}
