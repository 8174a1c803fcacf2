package compare

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

func installTroupe(ctx context.Context, p *pass) (version string, err error) {
	if p.troupe == "" {
		if err := need("go"); err != nil {
			return "", err
		}
		p.say("building troupe")
		p.troupe = filepath.Join(p.dir, "troupe")
		if _, err := runProgram(ctx, "", nil, "go", "build", "-o", p.troupe, "github.com/troupemq/troupe/cmd/troupe"); err != nil {
			return "", fmt.Errorf("%w\nrun this in a clone of Troupe, or name a program with --troupe", err)
		}
	}
	if p.troupe, err = exec.LookPath(p.troupe); err == nil {
		p.troupe, err = filepath.Abs(p.troupe)
	}
	if err != nil {
		return "", fmt.Errorf("--troupe: %w", err)
	}
	return runProgram(ctx, "", nil, p.troupe, "version")
}

// startTroupe changes no setting.
func startTroupe(scheme string) func(context.Context, *server) error {
	return func(ctx context.Context, s *server) error {
		env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TROUPE_") })
		if s.nodes > 1 {
			return startTroupeGroup(ctx, s, scheme, append(env, "TROUPE_CLUSTER_SECRET="+rand.Text()))
		}
		plain, secure := s.takeAddress(), s.takeAddress()
		s.url, s.secureURL = scheme+"://"+plain, scheme+"s://"+secure
		return s.launch(ctx, `"msg":"ready"`, env, s.pass.troupe, "serve", "--log-format=json", "--data=data",
			"--listen="+plain, "--listen-tls="+secure, "--tls-cert="+s.pem, "--tls-key="+s.pem, "--http="+s.takeAddress())
	}
}

func startTroupeGroup(ctx context.Context, s *server, scheme string, env []string) error {
	var replicas, clients, apis []string
	for i := range s.nodes {
		replicas = append(replicas, fmt.Sprintf("n%d=%s", i, s.takeAddress()))
		clients, apis = append(clients, s.takeAddress()), append(apis, s.takeAddress())
	}
	for i := range s.nodes {
		name := fmt.Sprint("n", i)
		err := s.launch(ctx, "", env, s.pass.troupe, "serve", "--data="+name, "--node="+name, "--replicas="+strings.Join(replicas, ","), "--listen="+clients[i], "--http="+apis[i])
		if err != nil {
			return err
		}
	}
	group, err := bench.AwaitGroup(ctx, apis)
	s.url, s.check = scheme+"://"+clients[group.Leader], group.CheckUnchanged
	return err
}
