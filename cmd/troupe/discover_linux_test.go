package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/discovery"
)

// outerNetwork is set for a test that has been run again, to the network namespace that it has left.
const outerNetwork = "TEST_OUTER_NETWORK"

// isolated runs the test again in a network namespace of its own, and is true only there.
// No multicast or broadcast can then reach, or come from, a real network.
func isolated(t *testing.T) bool {
	network, err := os.Readlink("/proc/self/ns/net")
	if outer := os.Getenv(outerNetwork); err == nil && outer != "" && outer != network {
		ip(t, nil, "link set lo up")
		return true
	}
	t.Parallel()
	self, _ := os.Executable()
	again := exec.CommandContext(bounded(t), self, "-test.run=^"+t.Name()+"$", "-test.v")
	again.Env = append(os.Environ(), beTroupe+"=", outerNetwork+"="+network)
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	var output bytes.Buffer
	again.Stdout, again.Stderr = &output, &output
	_, noIP := exec.LookPath("ip")
	_, noEnter := exec.LookPath("nsenter")
	if err = cmp.Or(err, noIP, noEnter); err == nil {
		err = again.Start()
	}
	if err != nil && os.Getenv("REQUIRE_CLIENTS") != "1" {
		t.Skipf("cannot make a network namespace: %v", err)
	}
	check(t, err)
	if err := again.Wait(); err != nil || !strings.Contains(output.String(), "--- PASS: "+t.Name()) {
		t.Fatalf("%v:\n%s", err, &output)
	}
	return false
}

// A machine is the words that run a command in its namespace. nil is the test's own.
type machine []string

func ip(t *testing.T, on machine, words string) {
	t.Helper()
	args := slices.Concat(on, []string{"ip"}, strings.Fields(words))
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v: %s", args, err, output)
	}
}

// neighbour makes the machine 10.77.N.2, with a cable to the test's, which is 10.77.N.1 there.
func neighbour(t *testing.T, n int) machine {
	holder := exec.CommandContext(bounded(t), "sleep", "120")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	check(t, holder.Start())
	t.Cleanup(func() { _ = holder.Wait() }) // The test's context has ended, and killed it.
	m := machine{"nsenter", "--net", "--target", strconv.Itoa(holder.Process.Pid)}
	ip(t, nil, fmt.Sprintf("link add cable%d type veth peer name cable%[1]d netns %d", n, holder.Process.Pid))
	for i, end := range []machine{nil, m} {
		ip(t, end, fmt.Sprintf("address add 10.77.%d.%d/24 broadcast + dev cable%[1]d", n, i+1))
		ip(t, end, fmt.Sprintf("link set cable%d up", n))
		ip(t, end, "link set lo up")
	}
	return m
}

func (m machine) serve(t *testing.T, until, flags string) *process {
	p := command(t, strings.Fields("serve --allow-anonymous "+flags)...)
	path, err := exec.LookPath(m[0])
	check(t, err)
	p.Path, p.Args = path, slices.Concat(m, p.Args)
	p.awaitLog(until)
	return p
}

// discovered asks until the answers have so many lines, since a loaded machine may be late with one.
func discovered(t *testing.T, lines int, args string) (table string) {
	for ctx := bounded(t); strings.Count(table, "\n") < lines+1 && ctx.Err() == nil; {
		p := command(t, strings.Fields("discover --wait 300ms "+args)...)
		_ = p.Run() // It fails if there is no answer.
		table = p.stdout.String()
	}
	return strings.Join(strings.Fields(table)[5:], " ")
}

func TestDiscoveryByMulticast(t *testing.T) {
	if !isolated(t) {
		return
	}
	shop, office, data := neighbour(t, 1), neighbour(t, 2), t.TempDir()
	pair := "--discovery shop --cluster-secret sesame --standby --data " + data
	active := shop.serve(t, "msg=ready", pair+" --listen 0.0.0.0:7001")
	shop.serve(t, "standing by", pair+" --listen 0.0.0.0:7002 --http 10.77.1.2:8161")
	office.serve(t, "discoverable", "--journal memory --listen 127.0.0.1:7003 --discovery hidden")
	office.serve(t, "msg=ready", "--journal memory --listen 0.0.0.0:7004")
	office.serve(t, "msg=ready", "--journal memory --listen 0.0.0.0:7005 --discovery shop")

	for _, to := range []string{"10.77.1.2:5672", discovery.DefaultAddress} {
		conn, err := net.DialUDP("udp4", &net.UDPAddr{IP: net.IPv4(10, 77, 1, 1)}, must2(net.ResolveUDPAddr("udp4", to)))
		check(t, err)
		for _, size := range []int{0, 7, 1200, 60000} {
			_, err = conn.Write(bytes.Repeat([]byte("TRPD\x01Q"), 10000)[:size])
			check(t, err)
		}
		conn.Close()
	}
	wantText(t, discovered(t, 3, ""),
		"shop - active unchecked troupe://10.77.1.2:7001 shop - active none troupe://10.77.2.2:7005 shop - passive unchecked troupe://10.77.1.2:7002")
	wantText(t, discovered(t, 2, "shop --cluster-secret sesame"), "shop - active verified troupe://10.77.1.2:7001 shop - passive verified troupe://10.77.1.2:7002")
	command(t, "discover", "--wait", "300ms", "--cluster-secret", "wrong").exits(1, "no broker has answered")

	response, err := http.Get("http://10.77.1.2:8161/metrics")
	check(t, err)
	defer response.Body.Close()
	metrics := string(must2(io.ReadAll(response.Body)))
	for _, outcome := range []string{"answered", "ignored"} {
		if series := `troupe_discovery_datagrams_total{outcome="` + outcome + `"} `; !strings.Contains(metrics, series) || strings.Contains(metrics, series+"0") {
			t.Errorf("the standby has counted none as %s", outcome)
		}
	}

	ctx := bounded(t)
	var conn *client.Conn
	for conn == nil || len(conn.Hosts()) < 2 {
		conn, err = client.Dial(ctx, "troupe://discover:shop", client.Discovery("", "sesame"))
		check(t, err)
		defer conn.Close()
	}
	wantText(t, strings.Join(conn.Hosts(), " "), "10.77.1.2:7001 10.77.1.2:7002")
	check(t, conn.Send(ctx, "orders", client.Message{Body: []byte("before")}))
	check(t, active.Process.Kill())
	check(t, conn.Send(ctx, "orders", client.Message{Body: []byte("after")}))
	t.Setenv("TROUPE_CLUSTER_SECRET", "sesame")
	wantText(t, command(t, "receive", "orders", "--count", "2", "--url", "troupe://discover:shop").exits(0), "before\nafter\n")
	command(t, "send", "orders", "x", "--url", "troupes://discover:shop").exits(1, "no URL that starts with troupes://")
}

func TestDiscoveryOfAGroupByBroadcast(t *testing.T) {
	if !isolated(t) {
		return
	}
	t.Setenv("TROUPE_DISCOVERY_ADDRESS", "255.255.255.255:7000")
	t.Setenv("TROUPE_CLUSTER_SECRET", "sesame")
	office := neighbour(t, 1)
	for i, node := range []string{"a", "b", "c"} {
		office.serve(t, "discoverable", fmt.Sprintf("--discovery hq --node %s --listen 0.0.0.0:700%d --replicas a=10.77.1.2:7101,b=10.77.1.2:7102,c=10.77.1.2:7103", node, i+1))
	}
	var table string
	for ctx := bounded(t); strings.Count(table, "troupe://") != 9 || strings.Count(table, "active") != 1; time.Sleep(10 * time.Millisecond) {
		check(t, ctx.Err())
		table = discovered(t, 3, "hq --discovery-address 10.77.1.255:7000")
	}
	wantParts(t, table, "verified troupe://10.77.1.2:7002 troupe://10.77.1.2:7001 troupe://10.77.1.2:7003")
	command(t, "send", "orders", "x", "--url", "troupe://discover:hq").exits(0)

	command(t, "serve", "--discovery", "hq", "--discovery-address", "10.77.9.255:7000").exits(1, "not the broadcast address of any network")
	command(t, "serve", "--discovery", "9").exits(1, "--discovery", "not a group's name")
	command(t, "discover", "--discovery-address", "10.77.1.2:7000").exits(2, "multicast or broadcast")
}

func TestDiscoveryOnAMachineWithOnlyLoopback(t *testing.T) {
	if !isolated(t) {
		return
	}
	for _, address := range []string{discovery.DefaultAddress, "255.255.255.255:7000"} {
		t.Setenv("TROUPE_DISCOVERY_ADDRESS", address)
		p := machine{"env"}.serve(t, "msg=ready", "--journal memory --listen 127.0.0.1:7001 --discovery laptop")
		wantText(t, discovered(t, 1, ""), "laptop - active none troupe://127.0.0.1:7001")
		check(t, p.Process.Signal(syscall.SIGTERM))
		p.exits(0)
	}
}

func TestADrainedMemberIsDiscoveredAsPassive(t *testing.T) {
	if !isolated(t) {
		return
	}
	machine{"env"}.serve(t, "member of a cluster", "--journal memory --listen 127.0.0.1:7001 --http 127.0.0.1:7002 --cluster-listen 127.0.0.1:7003 --discovery hq")
	await := func(want string) {
		for ctx := bounded(t); discovered(t, 1, "") != want; {
			check(t, ctx.Err())
		}
	}
	await("hq - active none troupe://127.0.0.1:7001")
	command(t, "cluster", "drain", "--wait", "--api", "http://127.0.0.1:7002").exits(0)
	await("hq - passive none troupe://127.0.0.1:7001")
}

func must2[T any](value T, err error) T {
	must(err)
	return value
}
