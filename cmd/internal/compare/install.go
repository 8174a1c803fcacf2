package compare

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const mavenDependency = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:"

// cached is a path in the user's cache of peers.
func cached(parts ...string) string {
	return filepath.Join(caches(), "troupe-peers", filepath.Join(parts...))
}

func caches() string {
	if dir, err := os.UserCacheDir(); err == nil {
		return dir
	}
	return os.TempDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// need says how to get the first of the programs that is missing.
func need(programs ...string) error {
	const jdk = "a JDK of version 17 or later (Debian: default-jdk-headless)"
	sources := map[string]string{"java": jdk, "javac": jdk, "keytool": jdk, "mvn": "Maven (Debian: maven)", "go": "Go"}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			source, known := sources[program]
			if !known {
				source = "it"
			}
			return fmt.Errorf("%s is not on the PATH; install %s", program, source)
		}
	}
	return nil
}

// installOnce has fill make a directory, which gets its name only when it is whole.
func (p *pass) installOnce(dir string, fill func(staging string) error) error {
	if exists(dir) {
		return nil
	}
	p.say("installing %s", dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	staging, err := makeTemporary(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := fill(staging); err != nil {
		return err
	}
	if err := os.Rename(staging, dir); !exists(dir) { // Another pass may have been quicker.
		return err
	}
	return nil
}

func javaVersion(ctx context.Context) (string, error) {
	output, err := runProgram(ctx, "", nil, "java", "-version")
	_, version, _ := strings.Cut(output, `version "`)
	version, _, _ = strings.Cut(version, `"`)
	return "Java " + version, err
}
