package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFirstRunSurvivesAKill(t *testing.T) {
	dir, lines := filepath.Join(t.TempDir(), "new"), numberedLines(1, 20_000)
	b := serve(t, dir)
	b.command("send", "orders").input(lines).exits(0)
	b.Kill()

	b = serve(t, dir)
	wantText(t, b.command("receive", "orders", "--count", "20000").exits(0), lines)
	b.Kill()

	b = serve(t, dir)
	wantText(t, b.command("receive", "orders", "--timeout", "50ms").exits(0), "")
	b.holds("orders", "")
	check(t, b.Stop())
}

func TestWrongUsage(t *testing.T) {
	for args, want := range map[string]string{
		"":                                      "name a command",
		"sned q --count 1":                      `did you mean "send"`,
		"data":                                  "check, salvage",
		"data repair":                           `unknown command "repair"`,
		"data salvage":                          "--to NEWDIR",
		"data salvage a --to b":                 "twice",
		"version 2":                             "one too many",
		"serve here":                            "one too many",
		"serve --stanby":                        "did you mean --standby",
		"serve --replicas a":                    "NAME=HOST:PORT",
		"serve --memory-limit lots":             "such as 64MiB",
		"serve --listen 5672":                   "HOST:PORT",
		"send":                                  "DEST is missing",
		"send q a b":                            `"b" is one too many`,
		"send q a --count 0":                    "above 0",
		"send q a --rate NaN":                   "above 0",
		"send q a --property k":                 "K=V",
		"send q a --url amqp://127.0.0.1:0":     "--url",
		"receive q --count -1":                  "above 0",
		"receive q --timeout 5":                 "must be a duration",
		"queue":                                 "list, show, why, create",
		"queue purge":                           "NAME is missing",
		"queue delete a b":                      "one too many",
		"queue purge q --api 127.0.0.1:0":       "http://HOST:PORT",
		"queue purge q --api=":                  "http://HOST:PORT",
		"serve --min-free-disk -1":              "0 for none",
		"bench deep --url troupe://127.0.0.1:0": "of its own",
		"bench --protocol stomp":                "does not run over stomp",
		"bench --protocol mqtt":                 "native, amqp or stomp",
		"bench --queue mine":                    "for the broker at --url",
		"bench --url amqp://127.0.0.1:0":        "amqp[s]://",
		"bench fastest":                         "durable-stream",
		"bench --size 8":                        "from 24 bytes",
		"bench --runs 0":                        "above 0",
		"bench --url troupe://127.0.0.1:99999":  "--url",
	} {
		wantText(t, command(t, strings.Fields(args)...).exits(2, want, "--help"), "")
	}
}

func TestVersion(t *testing.T) {
	got := command(t, "version").exits(0)
	wantParts(t, got, "troupe ", "go1.")
	wantText(t, command(t, "--version").exits(0), got)
}

func TestASecondBrokerIsRefusedAndHarmsNothing(t *testing.T) {
	dir := t.TempDir()
	b := serve(t, dir)
	b.command("send", "q", "kept").exits(0)
	second := command(t, "serve", "--data", dir)
	second.exits(1, "in use", dir)
	if strings.Contains(second.stderr.String(), "--help") {
		t.Errorf("a failure points to the usage:\n%s", &second.stderr)
	}
	command(t, "data", "check", "--data", dir).exits(1, "in use")
	b.holds("q", "kept\n")
}

func TestAPortInUse(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	for _, flag := range []string{"--listen", "--http"} {
		command(t, "serve", flag, taken.Addr().String()).exits(1, taken.Addr().String(), "in use")
	}
}

func TestADirectoryThatCannotBeWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	command(t, "serve", "--data", file).exits(1, file)
	command(t, "serve", "--data", filepath.Join(file, "data"), "--log-format", "json").exits(1, `"level":"ERROR"`, "not a directory")
	if os.Geteuid() > 0 {
		readOnly := filepath.Join(t.TempDir(), "read-only")
		check(t, os.Mkdir(readOnly, 0o500))
		command(t, "serve", "--data", readOnly).exits(1, readOnly, "permission denied")
	}
}

type serverInfo struct {
	Journal string
	Config  struct {
		MemoryLimit, MaxMessageSize, MinFreeDisk int64
		Settings                                 []struct{ MaxSize, MaxMessages int64 }
	}
}

func (b broker) info() (info serverInfo) {
	b.t.Helper()
	response, err := http.Get("http://" + b.HTTPAddress + "/api/v1/server")
	check(b.t, err)
	defer response.Body.Close()
	check(b.t, json.NewDecoder(response.Body).Decode(&info))
	return info
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "troupe.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheConfigurationReachesTheBroker(t *testing.T) {
	path := writeConfig(t, "journal: file\nmemory_limit: 1 MB\nsettings:\n- {match: q, max_size: unlimited, max_messages: 7}\n")
	info := serve(t, t.TempDir(), "--config", path, "--http", "127.0.0.1:0", "--max-message-size", "2KB", "--min-free-disk", "0").info()
	wantText(t, fmt.Sprint(info), "{file {1000000 2000 -1 [{-1 7}]}}")

	mistyped := command(t, "serve", "--config", writeConfig(t, "\njournl: file\n"))
	mistyped.exits(1, "troupe.yaml:2:", `did you mean "journal"`)
	if left, _ := os.ReadDir(mistyped.Dir); len(left) > 0 {
		t.Errorf("a refused file left %v", left)
	}
}

// flipByteOf damages text where it lies in a data directory.
func flipByteOf(t *testing.T, dir, text string) (path string, offset int64) {
	files, err := os.ReadDir(dir)
	check(t, err)
	for _, file := range files {
		path = filepath.Join(dir, file.Name())
		data, err := os.ReadFile(path)
		check(t, err)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			data[at] ^= 1
			check(t, os.WriteFile(path, data, 0o600))
			return path, int64(at)
		}
	}
	t.Fatalf("no file holds %q", text)
	return "", 0
}

func TestDamageIsFoundThenSalvagedAndServed(t *testing.T) {
	for _, damaged := range []int{2, 3} {
		dir := t.TempDir()
		b := serve(t, dir)
		for i := 1; i <= 3; i++ {
			b.command("send", "q").input(numberedLines(i, i)).exits(0)
		}
		check(t, b.Stop())
		wantParts(t, command(t, "data", "check", "--data", dir).exits(0), "no damage")

		path, offset := flipByteOf(t, dir, strings.TrimSpace(numberedLines(damaged, damaged)))
		var report struct {
			Intact bool
			Damage []struct {
				File   string
				Offset int64
				Length int64 `json:"length_bytes"`
			}
		}
		check(t, json.Unmarshal([]byte(command(t, "data", "check", "--data", dir, "--json").exits(1)), &report))
		if d := report.Damage; report.Intact || len(d) != 1 || d[0].File != path || offset < d[0].Offset || offset >= d[0].Offset+d[0].Length {
			t.Fatalf("damage in %s at %d, but the report is %+v", path, offset, report)
		}
		where := fmt.Sprintf("%s at offset %d", path, report.Damage[0].Offset)
		command(t, "serve", "--data", dir).exits(1, where, "troupe data salvage")

		byFlag, byArgument := filepath.Join(t.TempDir(), "new"), t.TempDir()
		wantParts(t, command(t, "data", "salvage", "--data", dir, "--to", byFlag).exits(0), where, "--data "+byFlag)
		wantParts(t, command(t, "data", "salvage", "--data", dir, byArgument, "--json").exits(0), `"lost_records":1`)
		command(t, "data", "salvage", "--data", dir, byFlag).exits(1, "empty")
		for _, salvaged := range []string{byFlag, byArgument} {
			serve(t, salvaged).holds("q", numberedLines(1, damaged-1)+numberedLines(damaged+1, 3))
		}
		wantParts(t, command(t, "data", "check", "--data", dir).exits(1, where), where)
	}
	command(t, "data", "check", "--data", t.TempDir()).exits(1, "not a Troupe data directory")
}
