package config

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

type variables map[string]string

func (v variables) lookup(name string) (string, bool) { value, set := v[name]; return value, set }

func load(env variables, args ...string) (Config, error) {
	set := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags := AddFlags(set)
	if err := set.Parse(args); err != nil {
		return Config{}, err
	}
	return flags.Load(env.lookup)
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "troupe.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantConfig(t *testing.T, want Config, env variables, args ...string) {
	t.Helper()
	got, err := load(env, args...)
	if err != nil {
		t.Fatal(err)
	}
	if _, named := env[fileVariable]; want.Definitions == nil && (named || slices.Contains(args, "--config")) {
		want.Definitions = &admin.Document{}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %.300v, want an error with %q", err, part)
	}
}

func TestDefaults(t *testing.T) {
	wantConfig(t, Config{
		Data: "./troupe-data", Listen: []string{"127.0.0.1:5672", "127.0.0.1:61613"},
		HTTP: "127.0.0.1:8161", Journal: "auto", LogFormat: "text", TransactionTimeout: actors.DefaultTransactionTimeout,
	}, nil)
}

func TestEveryOptionComesThreeWays(t *testing.T) {
	want := Config{
		Data: "d", Listen: []string{"a:1", "[::1]:2"}, Journal: "file", MemoryLimitBytes: 64 << 20, MinFreeDiskBytes: 1 << 30,
		MaxMessageSizeBytes: 10_000_000, AllowAnonymous: true, LogLevel: slog.LevelWarn, LogFormat: "json", TransactionTimeout: 90 * time.Second,
		AlertMemory: 80, AlertDisk: None,
		ListenTLS: []string{"b:1", "unix:/s"}, TLSCert: "c", TLSKey: "k", TLSClientCA: "ca", TLSClientOptional: true, AllowOrigins: []string{"https://a", "*"},
	}
	wantConfig(t, want, nil, "--data", "d", "--listen", "a:1", "--listen", "[::1]:2", "--http", "", "--journal", "file", "--min-free-disk", "1GiB",
		"--memory-limit", "64MiB", "--max-message-size", "10 MB", "--allow-anonymous", "--log-level", "warn", "--log-format", "json",
		"--alert-memory", "80", "--alert-disk", "0", "--transaction-timeout", "90s", "--listen-tls", "b:1", "--listen-tls", "unix:/s", "--tls-cert", "c", "--tls-key", "k",
		"--tls-client-ca", "ca", "--tls-client-optional", "--allow-origin", "https://a", "--allow-origin", "*")
	wantConfig(t, want, variables{
		"TROUPE_DATA": "d", "TROUPE_LISTEN": "a:1, [::1]:2", "TROUPE_HTTP": "", "TROUPE_JOURNAL": "file",
		"TROUPE_MEMORY_LIMIT": "64MiB", "TROUPE_MAX_MESSAGE_SIZE": "10 MB", "TROUPE_ALLOW_ANONYMOUS": "1",
		"TROUPE_LOG_LEVEL": "WARN", "TROUPE_LOG_FORMAT": "json", "TROUPE_MIN_FREE_DISK": "1GiB", "TROUPE_TRANSACTION_TIMEOUT": "1m30s",
		"TROUPE_ALERT_MEMORY": "80%", "TROUPE_ALERT_DISK": "0",
		"TROUPE_LISTEN_TLS": "b:1,unix:/s", "TROUPE_TLS_CERT": "c", "TROUPE_TLS_KEY": "k", "TROUPE_TLS_CLIENT_CA": "ca",
		"TROUPE_TLS_CLIENT_OPTIONAL": "on", "TROUPE_ALLOW_ORIGIN": "https://a,*",
	})
	wantConfig(t, want, variables{"TROUPE_CONFIG": writeFile(t, `
data: d
listen: [a:1, "[::1]:2"]
http:
journal: file
memory_limit: 64MiB
min_free_disk: 1GiB
max-message-size: 10 MB
allow_anonymous: yes
log_level: warn
log_format: json
transaction_timeout: 1.5m
alert_memory: 80 %
alert_disk: 0
listen_tls: [b:1, "unix:/s"]
tls_cert: c
tls_key: k
tls_client_ca: ca
tls_client_optional: true
allow_origin: ["https://a", "*"]
`)})
}

func TestPlainListenersMayGiveWayToTLS(t *testing.T) {
	want := defaults()
	want.Listen, want.ListenTLS = nil, []string{"a:1"}
	wantConfig(t, want, nil, "--listen", "", "--listen-tls", "a:1")
	_, err := load(variables{"TROUPE_LISTEN": ""})
	wantError(t, err, "no client could connect")
}

func TestNoFreeDiskIsNotTheDefault(t *testing.T) {
	want := defaults()
	want.MinFreeDiskBytes = -1
	wantConfig(t, want, variables{"TROUPE_MIN_FREE_DISK": "1GiB"}, "--min-free-disk", "0")
	wantConfig(t, want, variables{"TROUPE_MIN_FREE_DISK": "0 MiB"})
	wantConfig(t, want, nil, "--config", writeFile(t, "min_free_disk: 0"))
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	file := writeFile(t, "data: file\nlisten: [file:1, file:2]\nhttp: file:3\nallow_anonymous: true\n")
	want := defaults()
	want.Data, want.Listen, want.HTTP = "flag", []string{"variable:1"}, "file:3"
	wantConfig(t, want, variables{"TROUPE_CONFIG": "absent", "TROUPE_DATA": "variable", "TROUPE_LISTEN": "variable:1"},
		"--config", file, "--data", "flag", "--allow-anonymous=false")
}

func TestBadValuesNameTheirSource(t *testing.T) {
	for _, c := range []struct{ flag, value, want string }{
		{"data", "", "empty"},
		{"listen", "5672", "not HOST:PORT"},
		{"listen", "a:65536", "0 to 65535"},
		{"listen", "a:1,a:1", "twice"},
		{"listen-tls", "unix:", "nor unix:PATH"},
		{"tls-client-ca", "", "empty"},
		{"http", "http://a:1", "not HOST:PORT"},
		{"journal", "disk", "auto, aio, file"},
		{"memory-limit", "lots", "such as 64MiB"},
		{"min-free-disk", "-1", "0 for none"},
		{"min-free-disk", "0.5", "ambiguous"},
		{"min-free-disk", "", "0 for none"},
		{"alert-disk", "101", "up to 100"},
		{"transaction-timeout", "300", "such as 500ms or 5m"},
		{"transaction-timeout", "-1ns", "0 for none"},
		{"allow-anonymous", "maybe", "neither true nor false"},
		{"log-level", "loud", "debug, info"},
	} {
		_, err := load(nil, "--"+c.flag+"="+c.value)
		wantError(t, err, "--"+c.flag)
		wantError(t, err, c.want)
		variable := (&option{name: c.flag}).variable()
		_, err = load(variables{variable: c.value})
		wantError(t, err, variable+": ")
		wantError(t, err, c.want)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "10 MB": 10e6, "10\u00A0mb": 10e6, "64MiB": 64 << 20, "1.5 GiB": 3 << 29, "1.125KiB": 1152, "2k": 2000,
		// Refused:
		"": 0, "0": 0, "-1": 0, "1,5 MB": 0, "1,500": 0, "1.500 MB": 0, "1.5": 0, "1e3": 0, "8EiB": 0, "99999999999999999999": 0, "10 Mbit": 0,
	} {
		if got, err := ParseSize(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
