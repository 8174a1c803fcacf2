package archive_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt/archive"
	"github.com/troupemq/troupe/wire/formats"
)

const (
	header  = `{"troupe":{"export":1}}` + "\n"
	queue   = `{"queue":{"name":"q","address":"q"}}` + "\n"
	trailer = `{"end":{}}` + "\n"
)

func message(protocol, fields string) string {
	return fmt.Sprintf(`{"message":{"queue":"q","destination":"q","protocol":%q,"timestamp":1,%s}}`+"\n", protocol, fields)
}

// versionOne must stay readable, whatever becomes of the journal.
func versionOne() string { return string(must(os.ReadFile("testdata/version1.jsonl"))) }

func TestAnExportOfVersionOneIsStillImported(t *testing.T) {
	dir := t.TempDir()
	must(troupe.Import(t.Context(), dir, strings.NewReader(versionOne()), troupe.ImportOptions{}))
	wantSameExport(t, export(t, dir), versionOne())
	if _, err := troupe.Import(t.Context(), dir, strings.NewReader(versionOne()), troupe.ImportOptions{}); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("an import over data: %v", err)
	}
}

func TestABranchKeepsItsUser(t *testing.T) {
	dir, input := t.TempDir(), header+`{"transaction":{"xid":"7.order.1","prepared":1,"user":"shop"}}`+"\n"+trailer
	must(troupe.Import(t.Context(), dir, strings.NewReader(input), troupe.ImportOptions{Edited: true}))
	if got := export(t, dir); !strings.Contains(got, `"user":"shop"`) {
		t.Errorf("exported %s", got)
	}
}

func TestAMessageThatWasMovedToAWildcardsSubscriptionIsImported(t *testing.T) {
	const moved = `{"queue":{"name":"all","address":"prices.#"}}
{"message":{"queue":"all","destination":"topic://prices.#","protocol":"native","timestamp":1,"body":"moved"}}
`
	dir := t.TempDir()
	must(troupe.Import(t.Context(), dir, strings.NewReader(header+moved+trailer), troupe.ImportOptions{Edited: true}))
	if got := export(t, dir); !strings.Contains(got, `"body":"moved"`) {
		t.Errorf("exported %s", got)
	}
}

func TestAnImportThatFailsSaysWhyAndLeavesNothing(t *testing.T) {
	good := versionOne()
	lines := strings.SplitAfter(good, "\n")
	parent := t.TempDir()
	refused := func(input, want string, edited bool) {
		t.Helper()
		_, err := troupe.Import(t.Context(), filepath.Join(parent, "data"), strings.NewReader(input), troupe.ImportOptions{Edited: edited})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q", input, err, want)
		}
		if left := must(os.ReadDir(parent)); len(left) > 0 {
			t.Fatalf("%.200q has left %v", input, left)
		}
	}
	refused("", "cut short", false)
	refused(good[:len(good)-20], "cut short", true)
	refused(strings.Join(lines[:len(lines)-2], ""), "no trailer", true)
	refused(good+good, "after the trailer", false)
	refused(strings.Replace(good, "urgent", "urgenT", 1), "checksum", false)
	refused(strings.Replace(good, lines[1], "", 1), "its trailer says", false)
	refused(`{"troupe":{"export":2,"new":true}}`, "use a newer troupe", false)
	refused("queues:\n", "line 1: this is not", false)

	for body, want := range map[string]string{
		`{"queue":{"name":"q","home":"q"}}`:                          `line 2: unknown field "home"`,
		`{"queue":{"name":"../q","address":"../q"}}`:                 `cannot hold ".."`,
		`{"queue":{"name":"q","address":"q","filter":"a ="}}`:        "the filter of",
		`{"queue":{"name":"q","address":"t","subscription":"s"}}`:    "needs a client id",
		`{"queue":{"name":"q","address":"q"},"piece":"x"}`:           "a line has one",
		`{"user":{"name":"u","password":"secret"}}`:                  "give its hash",
		`{"user":{"name":"u","passwordHash":"secret"}}`:              "bcrypt",
		`{"setting":{"match":"#","whenFull":"burst"}}`:               "burst",
		`{"history":{"address":"q"}}`:                                "has not been given",
		`{"piece":"x"}`:                                              "more than its message lacks",
		"{\"piece\":\"\xff\"}":                                       "not UTF-8",
		strings.Repeat("[", 101):                                     "nested",
		queue + queue:                                                "given twice",
		message("stomp", `"body":"x"`):                               "has to follow",
		queue + message("mqtt", `"body":"x"`):                        `protocol cannot be "mqtt"`,
		queue + message("stomp", `"priority":10`):                    "from 0 to 9",
		queue + message("stomp", `"sentIn":"1.a.b"`):                 "transaction that has not been given",
		queue + message("stomp", `"piecesSize":2`) + `{"piece":"x"}`: "lacks 1 bytes",
		queue + message("stomp", `"head":"a:b\n\nforged"`):           "no stomp message",
		queue + message("stomp", `"head":"a:b"`):                     "no stomp message",
		queue + message("stomp", `"head":"content-length:1\n"`):      "no stomp message",
		queue + message("native", `"head":"text"`):                   "no native message",
		queue + message("amqp", `"head":"text"`):                     "no amqp message",
		queue + message("amqp", `"head":{"base64":"AFN1oAI="}`):      "middle of a section",
	} {
		refused(header+body+"\n"+trailer, want, true)
	}
}

func TestABacklogPassesThroughAndIsNotReplayed(t *testing.T) {
	const count = 2500
	dir := t.TempDir()
	input := header + queue + strings.Repeat(message("stomp", `"body":"x"`), count) + trailer
	must(troupe.Import(t.Context(), dir, strings.NewReader(input), troupe.ImportOptions{Edited: true}))
	check(journal.View(dir, journal.Options{}, func(log *journal.Log) error {
		return log.Replay(func(id journal.ID, _ []byte) error { return fmt.Errorf("a start would replay record %d", id) })
	}))
	if counts := must(troupe.Export(t.Context(), dir, io.Discard, nil)); counts.Messages != count {
		t.Errorf("%d of %d messages", counts.Messages, count)
	}
}

// pass imports into memory, and exports that.
func pass(input []byte) (string, error) {
	disk, out := journal.NewMemoryDisk(), new(strings.Builder)
	_, err := archive.ImportDisk(context.Background(), disk, bytes.NewReader(input), archive.ImportOptions{
		Edited: true,
		Checks: formats.Checks,
	})
	if err != nil {
		return "", err
	}
	must(archive.ExportLog(context.Background(), must(journal.ViewDisk(disk, journal.Options{})), out, formats.ContentOf, slog.New(slog.DiscardHandler)))
	return out.String(), nil
}

func FuzzImport(f *testing.F) {
	f.Add([]byte(versionOne()))
	f.Add([]byte(header + queue + message("stomp", `"piecesSize":1,"leaving":"failed"`) + `{"piece":"x"}` + "\n" + trailer))
	f.Fuzz(func(t *testing.T, input []byte) {
		if exported, err := pass(input); err == nil {
			wantSameExport(t, must(pass([]byte(exported))), exported)
		}
	})
}
