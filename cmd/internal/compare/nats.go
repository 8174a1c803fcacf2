package compare

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	natsVersion      = "v2.15.3"
	natsTransactions = "NATS has no transaction over an ack and a send"
	natsFilters      = "NATS filters by subject only"
)

func natsProgram() string { return cached("nats", "bin", "nats-server") }

func installNATS(ctx context.Context, p *pass) (string, error) {
	const version = "NATS " + natsVersion
	if said, err := runProgram(ctx, "", nil, natsProgram(), "--version"); err == nil && strings.HasSuffix(said, natsVersion) {
		return version, nil
	}
	if err := need("go"); err != nil {
		return "", err
	}
	p.say("installing %s", natsProgram())
	_, err := runProgram(ctx, p.dir, append(os.Environ(), "GOBIN="+filepath.Dir(natsProgram())), "go", "install", "github.com/nats-io/nats-server/v2@"+natsVersion)
	return version, err
}

// NATS has one port, on which a client may choose TLS.
const natsConfig = `listen: %q
max_payload: 2MB
max_pending: 256MB
allow_non_tls: true
tls { cert_file: %q, key_file: %[2]q }
jetstream {
  store_dir: data
  %s
}
`

func startNATS(syncSetting string) func(context.Context, *server) error {
	return func(ctx context.Context, s *server) error {
		address := s.takeAddress()
		s.url, s.secureURL = "nats://"+address, "nats://"+address
		if err := os.WriteFile(filepath.Join(s.dir, "nats.conf"), fmt.Appendf(nil, natsConfig, address, s.pem, syncSetting), 0o600); err != nil {
			return err
		}
		return s.launch(ctx, "Server is ready", nil, natsProgram(), "--config", "nats.conf")
	}
}
