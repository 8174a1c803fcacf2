package troupe_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, config troupe.Config) *troupe.Broker {
	t.Helper()
	b, err := troupe.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func connect(t *testing.T, b *troupe.Broker) *client.Conn {
	c := must(b.Connect(t.Context()))
	t.Cleanup(func() { c.Close() })
	return c
}

func send(t *testing.T, c *client.Conn, body string) {
	t.Helper()
	if err := c.Send(t.Context(), "q", client.Message{Body: []byte(body)}); err != nil {
		t.Fatal(err)
	}
}

func first(t *testing.T, c *client.Conn) *client.Delivery {
	return must(must(c.Subscribe(t.Context(), "q")).Receive(t.Context()))
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "troupe"))
	defer os.RemoveAll(dir)

	b := must(troupe.Start(ctx, troupe.Config{DataDir: dir}))
	defer b.Close()
	c := must(b.Connect(ctx))
	defer c.Close()

	if err := c.Send(ctx, "orders", client.Message{Body: []byte("hi")}); err != nil {
		panic(err)
	}
	sub := must(c.Subscribe(ctx, "orders"))
	d := must(sub.Receive(ctx))
	fmt.Printf("%s\n", d.Body)
	fmt.Println(d.Ack(ctx))
	// Output:
	// hi
	// <nil>
}

func TestMessagesOutliveTheBroker(t *testing.T) {
	config := troupe.Config{DataDir: t.TempDir()}
	b := start(t, config)
	send(t, connect(t, b), "kept")
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := b.Connect(t.Context()); !errors.Is(err, client.ErrShuttingDown) {
		t.Errorf("Connect after Close: %v", err)
	}
	if d := first(t, connect(t, start(t, config))); string(d.Body) != "kept" || d.Redelivered {
		t.Errorf("got %+v", d)
	}
}

func TestTwoBrokersDoNotInterfere(t *testing.T) {
	config := func() troupe.Config { return troupe.Config{DataDir: t.TempDir(), Listen: []string{"127.0.0.1:0"}} }
	a, b := start(t, config()), start(t, config())
	send(t, connect(t, a), "for a")
	remote := must(client.Dial(t.Context(), "troupe://"+b.Addresses()[0]))
	defer remote.Close()
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	send(t, remote, "for b")
	if d := first(t, remote); string(d.Body) != "for b" {
		t.Errorf("got %q", d.Body)
	}
}

func TestCloseWithBusyClientsLeavesNothing(t *testing.T) {
	descriptors := func() int {
		entries, _ := os.ReadDir("/dev/fd")
		return len(entries)
	}
	run := func() {
		b := start(t, troupe.Config{
			DataDir: t.TempDir(), Listen: []string{"127.0.0.1:0"}, HTTP: "127.0.0.1:0",
			Settings: []troupe.Setting{{Match: "#", MaxMessages: 1}},
		})
		remote := must(client.Dial(t.Context(), "troupe://"+b.Addresses()[0], client.NoReconnect()))
		defer remote.Close()
		send(t, remote, "fills it")
		first(t, connect(t, b))
		blocked := must(must(remote.NewProducer(t.Context(), "q")).SendAsync(t.Context(), client.Message{}))
		if err := b.Close(); err != nil {
			t.Fatal(err)
		}
		if err := blocked.Wait(t.Context()); !errors.Is(err, client.ErrShuttingDown) {
			t.Errorf("the blocked send got %v", err)
		}
	}
	run() // The Go runtime opens its poller once.
	before := descriptors()
	run()
	goleak.VerifyNone(t)
	if after := descriptors(); after > before { // An earlier test's may have closed meanwhile.
		t.Errorf("%d descriptors were open before, and %d after", before, after)
	}
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	taken := t.TempDir()
	running := start(t, troupe.Config{DataDir: taken})
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	defer port.Close()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, c := range []struct {
		config troupe.Config
		want   string
	}{
		{troupe.Config{}, "no data directory"},
		{troupe.Config{DataDir: taken}, taken},
		{troupe.Config{DataDir: filepath.Join(file, "data")}, file},
		{troupe.Config{DataDir: dir, Listen: []string{"127.0.0.1:0", port.Addr().String()}}, port.Addr().String()},
		{troupe.Config{DataDir: dir, HTTP: port.Addr().String()}, port.Addr().String()},
		{troupe.Config{DataDir: dir, Listen: []string{":0"}}, "--allow-anonymous"},
		{troupe.Config{DataDir: dir, HTTP: "0.0.0.0:0"}, "--allow-anonymous"},
		{troupe.Config{DataDir: dir, Listen: []string{"5672"}}, "HOST:PORT"},
		{troupe.Config{DataDir: dir, Journal: "tape"}, "tape"},
		{troupe.Config{DataDir: dir, MemoryLimit: 64}, "16KiB"},
		{troupe.Config{DataDir: dir, Settings: []troupe.Setting{{Match: "a*"}}}, "a*"},
	} {
		if b, err := troupe.Start(t.Context(), c.config); err == nil {
			b.Close()
			t.Errorf("%+v started", c.config)
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q does not mention %q", err, c.want)
		}
	}
	start(t, troupe.Config{DataDir: dir}) // No failed start kept the lock.
	send(t, connect(t, running), "undisturbed")
}

func TestServerRoute(t *testing.T) {
	b := start(t, troupe.Config{Journal: "memory", Listen: []string{"127.0.0.1:0"}, HTTP: "127.0.0.1:0"})
	connect(t, b)
	web := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Get("http://" + b.HTTPAddress() + "/api/v1/server")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var info struct {
		Version, Journal string
		ConnectionCount  int
		Acceptors        []string
		Config           struct{ MaxMessageSize int }
	}
	if err := json.NewDecoder(response.Body).Decode(&info); err != nil {
		t.Fatal(err)
	}
	if info.Version == "" || info.Journal != "memory" || info.ConnectionCount != 1 ||
		len(info.Acceptors) != 1 || info.Acceptors[0] != b.Addresses()[0] || info.Config.MaxMessageSize != 100<<20 {
		t.Errorf("got %+v", info)
	}
}
