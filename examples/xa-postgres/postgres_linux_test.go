package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// findPostgres returns the directory of the server's programs, which Debian keeps off the PATH.
func findPostgres(t *testing.T) string {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(must(filepath.EvalSymlinks(initdb)))
	}
	if found := must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb")); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	const why = "this test needs a PostgreSQL server, and initdb is neither on the PATH nor under /usr/lib/postgresql; on Debian, apt-get install postgresql"
	if os.Getenv("REQUIRE_POSTGRES") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
	return ""
}

// startPostgres runs a server that has only a Unix socket, in a directory of
// its own, and returns the connection string.
func startPostgres(t *testing.T) string {
	programs := findPostgres(t)
	// Not t.TempDir: another user cannot reach that, and a socket's path must be short.
	dir := must(os.MkdirTemp("", "xa-postgres-"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	process := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		nobody := must(user.Lookup("nobody"))
		uid, gid := must(strconv.Atoi(nobody.Uid)), must(strconv.Atoi(nobody.Gid))
		check(t, os.Chown(dir, uid, gid))
		process.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"LC_ALL=C"}, process
		return cmd
	}
	if output, err := command("initdb", "--no-sync", "--auth=trust", "--username=test").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	server := command("postgres", "-k", dir, "-c", "listen_addresses=", "-c", "max_prepared_transactions=10", "-c", "fsync=off")
	log := bufio.NewReader(must(server.StderrPipe()))
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGINT) // It fails only if the server has gone.
		_ = server.Wait()
	})
	for said := ""; !strings.Contains(said, "ready to accept connections"); {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("PostgreSQL did not start:\n%s", said)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // A full pipe would block the server.
	return fmt.Sprintf("host='%s' port=5432 user=test dbname=postgres", dir)
}
