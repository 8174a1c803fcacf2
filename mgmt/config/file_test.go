package config

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/troupemq/troupe/mgmt/textfile"
)

const sample = `# ${NOT_SET} is only a comment
data: 007
listen: [${HOST}:1, "${PEER:-b}:2", ${NOT_SET:-c:3}]
settings:
  - &all
    match: "#"   # ${NOT_SET}
    max_size: 10 MB
    when_full: block
  - {match: orders.#, max_size: unlimited, max-messages: ${EMPTY:-5}}
  - <<: *all
    match: a.*
`

var sampleVariables = variables{"HOST": "a", "EMPTY": "", "SHOP_PASSWORD": "s3cret"}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	want := defaults()
	want.Data, want.Listen = "007", []string{"a:1", "b:2", "c:3"}
	want.Settings = []Setting{
		{Match: "#", MaxSize: 10e6, WhenFull: "block"}, {Match: "orders.#", MaxSize: Unlimited, MaxMessages: 5}, {Match: "a.*", MaxSize: 10e6, WhenFull: "block"},
	}
	windows := "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for _, text := range []string{sample, windows, string(wide), "%YAML 1.2\n---\n" + sample + "...\n", "---\n# top\n---\n" + sample + "---\n"} {
		wantConfig(t, want, sampleVariables, "--config", writeFile(t, text))
	}
}

func TestSettingsForDeliveryRules(t *testing.T) {
	want := defaults()
	want.Settings = []Setting{
		{Match: "a.#", WhenFull: "drop-oldest", ExpiryAddress: "old", LastValue: new(true), AutoCreate: new(false), AutoDeleteAfter: 90 * time.Second},
		{Match: "a.b", WhenFull: "fail", ExpiryAddress: "-", LastValue: new(false), AutoCreate: new(true), AutoDeleteAfter: Unlimited, Clustered: new(false)},
	}
	wantConfig(t, want, nil, "--config", writeFile(t, `settings:
- {match: a.#, when_full: Drop-Oldest, expiry_address: old, last_value: yes, auto_create: false, auto_delete_after: 1m30s}
- {match: a.b, when_full: fail, expiry_address: "-", last_value: off, auto_create: true, auto_delete_after: never, clustered: false}
`))
}

func TestAnEmptyFileChangesNothing(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "{}", "settings:\n"} {
		wantConfig(t, defaults(), nil, "--config", writeFile(t, text))
	}
}

func TestAVariableIsOnlyText(t *testing.T) {
	for _, value := range []string{"x\nallow_anonymous: true", `x", allow_anonymous: "true`, "[a, b] # c", "${OTHER}", "*alias", "null"} {
		want := defaults()
		want.Data = value
		for _, text := range []string{"data: ${V}", `{data: "${V}"}`, "{data: ${V}}"} {
			wantConfig(t, want, variables{"V": value}, "--config", writeFile(t, text))
		}
	}
	want := defaults()
	want.Data = "$a${b}"
	wantConfig(t, want, nil, "--config", writeFile(t, "data: $a$${b}"))
}

func TestMistakesNameFileLineAndFix(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"data: d\r\nmemory_limt: 1MB", `:2: unknown key "memory_limt"; did you mean "memory_limit"?`},
		{"maxMessageSize: 1MB", `:1: unknown key "maxMessageSize"; did you mean "max_message_size"?`},
		{"settings:\n- match: a\n  max_mesages: 1", `:3: unknown key "max_mesages"; did you mean "max_messages"?`},
		{"colours: []", `:1: unknown key "colours"; the keys here are data, listen,`},
		{"log_level: info\n\nlog-level: warn", `:3: the key "log-level" is already on line 1`},
		{"data: a\ndata: b", `:2: the key "data" is already on line 1`},
		{"\ndata: ${NOT_SET}", ":2: the variable NOT_SET is not set"},
		{"data: ${A B}", `:1: a ${ here is neither ${NAME} nor`},
		{"data:", ":1: data: the value is empty"},
		{"data: [a]", ":1: data: expected a single value, found a list"},
		{"listen: []", ":1: listen: the list is empty"},
		{"listen:\n- a:1\n- b", `:3: listen: "b" is not HOST:PORT`},
		{"```yaml\ndata: a\n```", ":1: the file starts with ```"},
		{"data: @a", ":1: not valid YAML: a reserved character"},
		{"- data", `:1: expected lines of "key: value", found a list`},
		{"data: a\n---\nhttp: b:1", ":3: a second document"},
		{"data: a\nhttp: \"b", ":2: not valid YAML"},
		{"data: a\n---\n---\nhttp: b:1", ":4: a second document"},
		{"data:\u00A0a\nhttp: b:1", "line 1 has a no-break space"},
		{"data: !!binary YQ==", `:1: a tag has no meaning`},
		{"data: &a [*a]", `:1: no anchor of its name`},
		{"settings:\n  match: a", ":2: settings: expected a list"},
		{"settings:\n- max_size: 1MB", ":2: the setting has no match"},
		{"settings:\n- match: #", ":2: match: the pattern is empty; if it starts with #"},
		{"settings:\n- match: *.eu", "quote a value that starts with *"},
		{"settings:\n- match: a..b", ":2: match: invalid name"},
		{"settings:\n- match: a\n- match: a", `:3: settings: match "a" is already on line 2`},
		{"settings:\n- {match: a, when_full: page}", `:2: when_full: "page" is not one of: block, fail, drop-oldest, drop-newest`},
		{"settings:\n- {match: a, expiry_address: a.*}", `:2: expiry_address: invalid name`},
		{"settings:\n- match: a\n  expiry_address:", `:3: expiry_address: the value is empty`},
		{"settings:\n- {match: a, last_value: key}", `:2: last_value: "key" is neither true nor false`},
		{"settings:\n- {match: a, auto_delete_after: 0}", `:2: auto_delete_after: "0" is not a time above 0`},
		{"settings:\n- {match: a, auto_delete_after: -1ns}", `:2: auto_delete_after: "-1ns" is not a time above 0`},
		{"settings:\n- {match: a, auto_delete_after: 60}", `such as 90s or 48h, or never`},
		{"settings:\n- {match: a, max_messages: 0}", `:2: max_messages: "0" is not a whole number above 0`},
		{"settings:\n- match: a\n  max_size: 1,5 MB", `:3: max_size: the size "1,5 MB" is ambiguous`},
		{"# gr\xF6\xDFe", ": line 1: not text in UTF-8"},
	} {
		path := writeFile(t, c.text)
		_, err := load(nil, "--config", path)
		wantError(t, err, path+":")
		wantError(t, err, c.want)
	}
	_, err := load(nil, "--config", "absent.yaml")
	wantError(t, err, "cannot read the configuration: open absent.yaml")
}

func repeatf(count int, line func(i int) string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(line(i))
	}
	return out.String()
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct{ text, want string }{
		{"data: " + nested(99), "expected a single value"},
		{"data: " + nested(100), "nested more than 100"},
		{strings.Repeat("[", 100_000), "nested more than 100"},
		{strings.Repeat("- ", 100_000), "nested more than 100"},
		{repeatf(200, func(i int) string { return strings.Repeat(" ", i) + "a:\n" }), "nested more than 100"},
		{"k: &a0 x\n" + repeatf(200, func(i int) string { return fmt.Sprintf("k%d: &a%d [*a%[1]d]\n", i, i+1) }), "nested more than 100"},
		{"k: &a0 x\n" + repeatf(80, func(i int) string { return fmt.Sprintf("k%d: &a%d [*a%[1]d, *a%[1]d]\n", i, i+1) }), "more than 16 MiB"},
		{"data: " + strings.Repeat("${BIG}", 20), "more than 16 MiB"},
		{strings.Repeat("a: 1\n", 2000), "more than 1000 keys"},
		{strings.Repeat("a", 2000) + ": 1", "more than 64 bytes"},
		{strings.Repeat("-\n", maxEmptyValues+2), "more than 10000 empty values"},
		{strings.Repeat("- a: # none\n", maxEmptyValues+2), "more than 10000 empty values"},
		{"{" + strings.Repeat("a,", maxEmptyValues+2), "more than 10000 empty values"},
		{strings.Repeat("[", 99) + strings.Repeat("a,", 20_000), "more than 500000 keys, values"},
		{strings.Repeat("[", 2*maxTokens+1), "more than 500000 keys, values"},
		{strings.Repeat("#", maxFileBytes+1), "limit of 8.0 MiB"},
	} {
		_, err := load(variables{"BIG": strings.Repeat("x", 1<<20)}, "--config", writeFile(t, c.text))
		wantError(t, err, c.want)
	}
	many := "queues:\n" + repeatf(10_001, func(i int) string { return fmt.Sprintf("- name: q%d\n  address: t\n  jndi:\n  - j%[1]d\n", i) })
	if config, err := load(nil, "--config", writeFile(t, many)); err != nil || len(config.Definitions.Queues) != 10_001 {
		t.Errorf("many queues: %v", err)
	}
}

func FuzzFile(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(definitionsSample))
	f.Add([]byte("? data\n: !!str |\n  a\n<<: [{http: ''}]\n"))
	startsWithLine := regexp.MustCompile(`^\d+: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := textfile.Decode(data)
		if err != nil {
			return
		}
		config := defaults()
		switch _, err := config.applyYAML(text, sampleVariables.lookup); {
		case err != nil && !startsWithLine.MatchString(err.Error()):
			t.Errorf("no line in %q", err)
		case err == nil && (config.Data == "" || len(config.Listen) == 0 || config.MemoryLimitBytes < 0):
			t.Errorf("accepted %+v", config)
		}
	})
}
