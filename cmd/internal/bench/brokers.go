package bench

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/remote"
)

const groupPatience = time.Minute

// measureChild runs the workload on a broker that it starts under dir.
func (w Workload) measureChild(ctx context.Context, options Options, dir string) (result Result, err error) {
	flags := options.ServeFlags
	var trust *tls.Config
	if w.secure {
		file := filepath.Join(dir, "broker.pem")
		if trust, err = WriteCertificate(file); err != nil {
			return result, err
		}
		flags = append([]string{"--listen-tls=127.0.0.1:0", "--tls-cert=" + file, "--tls-key=" + file}, flags...)
	}
	launched := time.Now()
	broker, err := child.Start(ctx, filepath.Join(dir, "data"), flags...)
	if err != nil {
		return result, err
	}
	startup, at := time.Since(launched), target{endpoint: options.childEndpoint(broker), pids: []int{broker.PID()}}
	if w.secure {
		at.endpoint = options.endpointAt(broker.TLSURL)
		at.tls = trust
	}
	result, err = w.measure(ctx, options, at)
	result.StartupMS = figure(startup.Seconds()*1000, 0)
	return result, errors.Join(err, broker.Stop())
}

// measureGroup runs the workload on the leader of three nodes that it starts under dir.
func (w Workload) measureGroup(ctx context.Context, options Options, dir string) (Result, error) {
	nodes, err := child.PlanGroup(dir, "a", "b", "c")
	if err != nil {
		return Result{}, err
	}
	var at target
	var apis []string
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, node := range nodes {
		broker, err := node.Launch(ctx, options.ServeFlags...)
		if err != nil {
			return Result{}, err
		}
		defer broker.Kill()
		go func() {
			<-broker.Exited()
			fail(fmt.Errorf("node %s ended (%v):\n%s", node.Name, broker.End(), broker.Log()))
		}()
		at.pids, apis = append(at.pids, broker.PID()), append(apis, node.HTTP)
	}
	group, err := AwaitGroup(ctx, apis)
	if err != nil {
		return Result{}, err
	}
	at.endpoint = options.endpointAt("troupe://" + nodes[group.Leader].Clients)
	result, err := w.measure(ctx, options, at)
	if err != nil {
		return result, err
	}
	return result, group.CheckUnchanged(ctx)
}

// A Group is replicas of which one leads and all others follow.
type Group struct {
	Leader int

	apis []string
	term uint64
}

// AwaitGroup asks the nodes at those HTTP addresses until they are one.
func AwaitGroup(ctx context.Context, apis []string) (Group, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, fmt.Errorf("the nodes did not form a group within %v", groupPatience))
	defer cancel()
	astray := func(r admin.Replica) bool {
		return r.State != admin.ReplicaLeading && r.State != admin.ReplicaFollowing
	}
	for {
		for i, address := range apis {
			api := remote.Client{URL: "http://" + address}
			if api.CheckReady(ctx) != nil {
				continue
			}
			if view, err := api.Admin().Replicas(ctx); err == nil && len(view.Replicas) == len(apis) && !slices.ContainsFunc(view.Replicas, astray) {
				return Group{i, apis, view.Term}, nil
			}
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return Group{}, context.Cause(ctx)
		}
	}
}

// CheckUnchanged fails if there has been an election, or a node has left.
func (g Group) CheckUnchanged(ctx context.Context) error {
	now, err := AwaitGroup(ctx, g.apis)
	if err == nil && now.term != g.term {
		return errors.New("the group held an election during the run")
	}
	return err
}

// WriteCertificate puts a new key, and its self-signed certificate for
// loopback, in one PEM file. It returns the settings of a client that trusts it.
func WriteCertificate(file string) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "troupe bench"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
	}
	certBytes, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certBytes})
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	trust.RootCAs.AppendCertsFromPEM(certificate)
	return trust, os.WriteFile(file, append(certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})...), 0o600)
}
