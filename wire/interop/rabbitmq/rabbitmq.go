// Package rabbitmq sets conda-forge's RabbitMQ up to run on loopback, for the
// tests of bridges and for the comparison. It is outside the public API.
package rabbitmq

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The programs, under [Prefix], and what a server logs once it serves.
const (
	Server  = "lib/rabbitmq/sbin/rabbitmq-server"
	Control = "lib/rabbitmq/sbin/rabbitmqctl"
	EPMD    = "bin/epmd"
	Ready   = "Server startup complete"
)

// Prefix is where it is installed, given the user's directory of caches.
func Prefix(caches string) string {
	return cmp.Or(os.Getenv("TROUPE_RABBITMQ"), filepath.Join(caches, "troupe-peers", "rabbitmq"))
}

// A Node is one server. Those of a cluster share Dir and EPMDPort.
type Node struct {
	Name, Dir string
	// Address is HOST:PORT for clients.
	Address            string
	EPMDPort, DistPort string
	// Definitions, if any, are in RabbitMQ's JSON. Config is further lines of rabbitmq.conf, and Advanced is Erlang terms for the application rabbit.
	Definitions, Config, Advanced string
}

// Prepare writes the node's files, and returns the environment of all three programs. EPMD must run beside the server.
func (n Node) Prepare(prefix string) (env []string, err error) {
	base := filepath.Join(n.Dir, n.Name)
	config := fmt.Sprintf("listeners.tcp.1 = %s\ndistribution.listener.interface = 127.0.0.1\nlog.console = true\nlog.file = false\n%s\n", n.Address, n.Config)
	if n.Definitions != "" {
		config += "definitions.import_backend = local_filesystem\ndefinitions.local.path = " + base + ".json\n"
	}
	files := map[string]string{base + ".plugins": "[].", base + ".json": n.Definitions, base + ".conf": config, base + ".config": "[{rabbit, [" + n.Advanced + "]}]."}
	cookie := filepath.Join(n.Dir, ".erlang.cookie")
	if _, err := os.Stat(cookie); errors.Is(err, fs.ErrNotExist) {
		files[cookie] = rand.Text()
	}
	for file, content := range files {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	return append(os.Environ(),
		"PATH="+filepath.Join(prefix, "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"), "HOME="+n.Dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+n.EPMDPort, "RABBITMQ_DIST_PORT="+n.DistPort, "RABBITMQ_NODENAME="+n.Name+"@localhost",
		// Erlang would start an epmd that outlives us.
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_CONFIG_FILE="+base+".conf", "RABBITMQ_ADVANCED_CONFIG_FILE="+base+".config", "RABBITMQ_ENABLED_PLUGINS_FILE="+base+".plugins",
		"RABBITMQ_MNESIA_BASE="+base+".db", "RABBITMQ_LOG_BASE="+base+".log",
		"RUNNING_UNDER_SYSTEMD=true", // The script then becomes the server, which can be killed by its id.
	), nil
}
