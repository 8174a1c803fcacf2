package child

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// No system gives these ports to outgoing connections, so they stay free while a node is down.
const firstPort, portCount = 10_000, 20_000

// One process tries the ports in turn, since those that it has given out may not be bound yet. The offset keeps two processes apart.
var portsTried, portOffset = atomic.Int64{}, mathrand.Int64N(portCount)

// A Node is a member of a group, or one of a standby pair, on loopback. It keeps its ports and its data from one process to the next.
type Node struct {
	Name, DataDir string
	// Clients and HTTP are HOST:PORT.
	Clients, HTTP string

	replicas, secret string
}

// PlanGroup finds free ports for a node of each name, whose data is to lie under dir.
func PlanGroup(dir string, names ...string) ([]Node, error) {
	const portsEach = 3
	addresses, err := FreeAddresses(portsEach * len(names))
	if err != nil {
		return nil, err
	}
	nodes, peers, secret := make([]Node, len(names)), make([]string, len(names)), rand.Text()
	for i, name := range names {
		peers[i] = name + "=" + addresses[2*len(names)+i]
	}
	for i, name := range names {
		nodes[i] = Node{name, filepath.Join(dir, name), addresses[i], addresses[len(names)+i], strings.Join(peers, ","), secret}
	}
	return nodes, nil
}

// PlanPair finds free ports for two nodes that take turns at dir.
func PlanPair(dir string) ([]Node, error) {
	addresses, err := FreeAddresses(4)
	if err != nil {
		return nil, err
	}
	return []Node{{Name: "a", DataDir: dir, Clients: addresses[0], HTTP: addresses[1]}, {Name: "b", DataDir: dir, Clients: addresses[2], HTTP: addresses[3]}}, nil
}

// FreeAddresses finds ports on loopback, as HOST:PORT, that nothing listens on.
func FreeAddresses(count int) (addresses []string, err error) {
	for i := 0; i < portCount && len(addresses) < count; i++ {
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%portCount)); err == nil {
			addresses = append(addresses, listener.Addr().String())
			err = listener.Close()
		}
	}
	if len(addresses) < count {
		return nil, errors.Join(errors.New("found too few free ports on 127.0.0.1"), err)
	}
	return addresses, err
}

// Launch returns as soon as the process exists, since only one node of a group is ever ready.
func (n Node) Launch(ctx context.Context, flags ...string) (*Broker, error) {
	args := append([]string{"--data", n.DataDir, "--listen", n.Clients, "--http", n.HTTP}, flags...)
	if n.replicas == "" {
		return launch(ctx, append(args, "--standby"))
	}
	return launch(ctx, append(args, "--node", n.Name, "--replicas", n.replicas), "TROUPE_CLUSTER_SECRET="+n.secret)
}
