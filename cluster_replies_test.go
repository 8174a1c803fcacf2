package troupe_test

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
)

// A stompLine fails its test if a frame takes half a minute.
type stompLine struct {
	*testing.T
	conn   net.Conn
	frames *bufio.Reader
}

func dialSTOMP(t *testing.T, b *troupe.Broker) *stompLine {
	conn := must(net.Dial("tcp", b.Addresses()[0]))
	t.Cleanup(func() { _ = conn.Close() })
	l := &stompLine{t, conn, bufio.NewReader(conn)}
	l.exchange("CONNECT\naccept-version:1.2\nhost:x\n\n", "CONNECTED")
	return l
}

// exchange sends a frame, unless that is empty, and wants the next to hold some text.
func (l *stompLine) exchange(frame, want string) string {
	l.Helper()
	_ = l.conn.SetDeadline(time.Now().Add(30 * time.Second))
	if frame != "" {
		_ = must(fmt.Fprint(l.conn, frame, "\x00"))
	}
	got, err := l.frames.ReadString(0)
	if err != nil || !strings.Contains(got, want) {
		l.Fatalf("got %q and %v, want %q", got, err, want)
	}
	return got
}

func TestARequestAndItsReplyCrossMembers(t *testing.T) {
	config := troupe.Config{
		DataDir: t.TempDir(), Listen: []string{"127.0.0.1:0"}, ClusterListen: "127.0.0.1:0",
		Settings: []troupe.Setting{{Match: "own", Clustered: new(false)}},
	}
	a := start(t, config)
	config.DataDir, config.Join = t.TempDir(), []string{a.ClusterAddress()}
	b := start(t, config)

	asker, server := dialSTOMP(t, a), dialSTOMP(t, b)
	server.exchange("SUBSCRIBE\nid:1\ndestination:/queue/ask\nreceipt:r\n\n", "RECEIPT")
	for _, private := range []string{"/temp-queue/mine", "/temp-topic/mine"} {
		asker.exchange("SUBSCRIBE\nid:"+private+"\ndestination:"+private+"\nreceipt:r\n\n", "RECEIPT")
		asker.exchange("SEND\ndestination:/queue/ask\nreply-to:"+private+"\nreceipt:r\n\nping", "RECEIPT")
		replyTo := regexp.MustCompile(`reply-to:(.*)`).FindStringSubmatch(server.exchange("", "ping"))[1]
		server.exchange("SEND\ndestination:"+replyTo+"\nreceipt:r\n\npong", "RECEIPT")
		if got := asker.exchange("", "pong"); !strings.Contains(got, "destination:"+private) {
			t.Errorf("got %q", got)
		}
	}

	ctx := bounded(t)
	server.exchange("SEND\ndestination:/queue/own\nreceipt:r\n\n", "RECEIPT")
	if !must(b.Admin().Queue(ctx, "ask")).Clustered || must(b.Admin().Queue(ctx, "own")).Clustered {
		t.Error("the queues do not follow the setting")
	}
	outbox := "$outbox.replies." + must(a.Admin().Cluster(ctx)).ID
	if !slices.ContainsFunc(must(b.Admin().Queues(ctx, admin.Search{})).Queues, func(q admin.Queue) bool { return q.Name == outbox }) {
		t.Error("an operator cannot see the outbox")
	}

	// It is exported with a message, and the broker that imports it runs alone.
	must(b.Admin().PauseQueue(ctx, outbox))
	server.exchange("SEND\ndestination:/queue/$temp."+outbox[len(outbox)-16:]+"q"+strings.Repeat("0", 32)+"\npersistent:true\nreceipt:r\n\nkept", "RECEIPT")
	wantError(t, b.Close(), nil)
	var export bytes.Buffer
	must(troupe.Export(ctx, config.DataDir, &export, slog.New(slog.DiscardHandler)))
	alone := troupe.Config{DataDir: t.TempDir()}
	must(troupe.Import(ctx, alone.DataDir, &export, troupe.ImportOptions{}))
	c := start(t, alone)
	if must(c.Admin().Queue(ctx, outbox)).MessageCount == 0 || must(c.Admin().Queue(ctx, "ask")).Clustered {
		t.Error("the outbox is empty, or a queue is clustered on a broker that is no member")
	}
}
