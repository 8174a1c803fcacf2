package gossip

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

type node struct {
	*Gossip
	t    *testing.T
	view atomic.Pointer[cluster.View]
}

func (n *node) Post(view any) { n.view.Store(new(view.(cluster.View))) }

type silence struct{}

func (silence) Input([]byte)                      {}
func (silence) Output([]byte, int) ([]byte, bool) { return nil, false }
func (silence) Closed(error)                      {}

func start(t *testing.T, name string, config Config) *node {
	t.Helper()
	if config.Listen == "" {
		config.Listen = "127.0.0.1:0"
	}
	g, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	n := &node{Gossip: g, t: t}
	_, _ = g.Listen("", func(supervision.Stream) supervision.Handler { return silence{} })
	g.Announce(cluster.Node{ID: name, Incarnation: 1, Run: supervision.SystemRandom().Uint64(), Name: name}, n)
	return n
}

func (n *node) await(what string, holds func(cluster.View) bool) {
	n.t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(*n.view.Load()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			n.t.Fatalf("gave up waiting until %s: %+v", what, *n.view.Load())
		}
	}
}

func (n *node) awaitOthers(count int) {
	n.t.Helper()
	n.await("the others are known", func(v cluster.View) bool { return len(v.Nodes) == count })
}

func TestNodesMeetPartAndMeetAgain(t *testing.T) {
	t.Parallel()
	a := start(t, "a", Config{Secret: t.Name()})
	b := start(t, "b", Config{Secret: t.Name(), Join: []string{a.Address()}})
	c := start(t, "c", Config{Secret: t.Name()})
	c.Seek([]string{b.Address()})
	a.awaitOthers(2)
	c.Announce(cluster.Node{ID: "c", Incarnation: 2, Name: "c"}, c)
	a.await("c is known anew", func(v cluster.View) bool {
		return slices.Contains(v.Nodes, cluster.Node{ID: "c", Incarnation: 2, Name: "c", Address: c.Address()})
	})
	c.Close()
	b.awaitOthers(1)
	a.Close()
	b.await("the join has an error", func(v cluster.View) bool {
		return len(v.Nodes) == 0 && !v.Joins[0].Joined && v.Joins[0].LastError != ""
	})
}

func TestAWrongSecretIsNamed(t *testing.T) {
	t.Parallel()
	a := start(t, "a", Config{Secret: "s"})
	b := start(t, "b", Config{Join: []string{a.Address()}})
	b.await("the join has failed", func(v cluster.View) bool {
		return strings.Contains(v.Joins[0].LastError, "differ in their --cluster-secret")
	})
	if nodes := a.view.Load().Nodes; len(nodes) > 0 {
		t.Fatalf("let in %+v", nodes)
	}
}

func TestAJoinWaitsForAMemberThatIsStarting(t *testing.T) {
	t.Parallel()
	g, err := Open(t.Context(), Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	var announced atomic.Bool
	_, _ = g.Listen("", func(supervision.Stream) supervision.Handler {
		if !announced.Load() {
			t.Error("a stream has come to a member that would hang up on it")
		}
		return silence{}
	})
	early, err := net.Dial("tcp", g.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer early.Close()
	b := start(t, "b", Config{Join: []string{g.Address(), start(t, "c", Config{}).Address()}})
	b.awaitOthers(1)
	announced.Store(true)
	g.Announce(cluster.Node{ID: "a", Incarnation: 1, Name: "a"}, &node{})
	b.awaitOthers(2)
}

func TestEachNewCauseOfAFailedJoinIsLoggedOnce(t *testing.T) {
	var log bytes.Buffer
	join := &target{address: "mq1:7946"}
	g := &Gossip{config: Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, joins: []*target{join}}
	refused, secret := errors.New("dial tcp: connection refused"), errors.New("another secret")
	for i, step := range []struct {
		err   error
		lines int
	}{
		{refused, 1}, {refused, 1}, {secret, 2}, {refused, 2},
		{errors.New("read tcp 10.0.0.2:4001: i/o timeout"), 3}, {errors.New("read tcp 10.0.0.2:4002: i/o timeout"), 3},
		{nil, 3}, {refused, 4},
	} {
		if g.note(join, step.err); strings.Count(log.String(), "\n") != step.lines {
			t.Fatalf("after step %d, want %d lines:\n%s", i, step.lines, &log)
		}
	}
}

func TestStrayBytesAreIgnored(t *testing.T) {
	t.Parallel()
	a := start(t, "a", Config{})
	for _, network := range []string{"udp", "tcp"} {
		for _, head := range []string{"", "\x00", "\x01", "GET / HTTP/1.1\r\n", "\xf2\x0a\xff\xff\xff\xff\x01", "\xf2\x0a\x00\x00\x00\x40\x01"} {
			for _, size := range []int{0, 100, 9000} {
				socket, err := net.Dial(network, a.Address())
				if err != nil {
					t.Fatal(err)
				}
				_, _ = socket.Write(append([]byte(head), bytes.Repeat([]byte{7}, size)...))
				socket.Close()
			}
		}
	}
	start(t, "b", Config{Join: []string{a.Address()}}).awaitOthers(1)
	a.awaitOthers(1)
}

func TestEveryAddressStandsForOneThatOthersCanReach(t *testing.T) {
	var own []net.Addr
	for _, step := range [][2]string{{"127.0.0.1/8", "127.0.0.1"}, {"fe80::1/64", "127.0.0.1"}, {"fd00::1/64", "fd00::1"}, {"10.0.0.7/8", "10.0.0.7"}, {"172.17.0.1/16", "10.0.0.7"}} {
		ip, network, _ := net.ParseCIDR(step[0])
		own = append(own, &net.IPNet{IP: ip, Mask: network.Mask})
		if got := firstReachable(own).String(); got != step[1] {
			t.Errorf("of %v: got %s, want %s", own, got, step[1])
		}
	}
}

func TestStreamsHaveTLSIfThereIsACertificate(t *testing.T) {
	t.Parallel()
	pair := certtest.New(t).Issue("member")
	secured := func(secret string, join ...string) Config {
		return Config{Secret: secret, Cert: pair.CertFile, Key: pair.KeyFile, Join: join}
	}
	a, plain := start(t, "a", secured("s")), start(t, "plain", Config{Secret: "s"})
	start(t, "b", secured("s", a.Address())).awaitOthers(1)
	for _, c := range []struct {
		config Config
		want   string
	}{
		{secured("t", a.Address()), "--cluster-secret"},
		{secured("s", plain.Address()), "--tls-cert"},
		{Config{Secret: "s", Join: []string{a.Address()}}, "--tls-cert"},
	} {
		start(t, "c", c.config).await("the error names "+c.want, func(v cluster.View) bool { return strings.Contains(v.Joins[0].LastError, c.want) })
	}
}

func TestAnAuthorityDoesNotStandInForTheSecret(t *testing.T) {
	t.Parallel()
	authority := certtest.New(t)
	pair := authority.Issue("member")
	config := Config{Secret: "s", Cert: pair.CertFile, Key: pair.KeyFile, CA: authority.File}
	a := start(t, "a", config)
	config.Secret = "t"
	if socket, err := start(t, "b", config).port.DialTimeout(a.Address(), time.Minute); err == nil {
		socket.Close()
		t.Error("it has got a stream")
	}
}
