package rig

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/wire/interop/rabbitmq"
)

// StartRabbitMQ runs a server on loopback until t ends, and returns its HOST:PORT. It starts with
// the definitions, which are in RabbitMQ's JSON, and with further lines for its configuration.
func StartRabbitMQ(t testing.TB, definitions, config string) string {
	t.Helper()
	prefix := rabbitmq.Prefix(caches())
	NeedFile(t, "RabbitMQ", filepath.Join(prefix, rabbitmq.Server))
	for tries := 1; ; tries++ { // It must be told its ports, which another test may take first.
		address, err := tryRabbitMQ(t, prefix, definitions, config)
		if err == nil {
			return address
		}
		if tries == 3 {
			t.Fatal(err)
		}
	}
}

func tryRabbitMQ(t testing.TB, prefix, definitions, config string) (address string, _ error) {
	dir, ports := t.TempDir(), freePorts(t, 3)
	address = "127.0.0.1:" + ports[0]
	env, err := rabbitmq.Node{Name: "test", Dir: dir, Address: address, EPMDPort: ports[1], DistPort: ports[2], Definitions: definitions, Config: config}.Prepare(prefix)
	if err != nil {
		t.Fatal(err)
	}
	log, ended := new(lockedBuffer), make(chan error, 2)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("RabbitMQ's log:\n%s", tail(log.String()))
		}
	})
	for _, program := range []string{rabbitmq.EPMD, rabbitmq.Server} {
		cmd := exec.CommandContext(t.Context(), filepath.Join(prefix, program))
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, env, log, log, time.Second
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		done := make(chan struct{})
		go func() {
			ended <- cmd.Wait()
			close(done)
		}()
		t.Cleanup(func() { <-done })
	}
	for deadline := time.After(3 * time.Minute); !strings.Contains(log.String(), rabbitmq.Ready); {
		select {
		case err := <-ended:
			return "", fmt.Errorf("RabbitMQ ended as it started: %w", err)
		case <-deadline:
			t.Fatal("RabbitMQ did not start")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return address, nil
}

func freePorts(t testing.TB, count int) (ports []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}
