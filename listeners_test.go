package troupe_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

const anyPort = "127.0.0.1:0"

// A watchedLog lets a test wait for a line.
type watchedLog struct {
	mu      sync.Mutex
	text    bytes.Buffer
	changed chan struct{}
}

func (l *watchedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.changed <- struct{}{}:
	default:
	}
	return l.text.Write(line)
}

func (l *watchedLog) await(t *testing.T, part string) {
	t.Helper()
	for ctx := bounded(t); ; {
		l.mu.Lock()
		text := l.text.String()
		l.mu.Unlock()
		if strings.Contains(text, part) {
			return
		}
		select {
		case <-l.changed:
		case <-ctx.Done():
			t.Fatalf("no %q in the log:\n%s", part, text)
		}
	}
}

// bounded ends a test that hangs.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A listening broker has a plain port, a TLS port and HTTPS.
type listening struct {
	*troupe.Broker
	plain, secure string
	authority     *certtest.Authority
	log           *watchedLog
}

func listen(t *testing.T, change func(*troupe.Config, *certtest.Authority)) listening {
	l := listening{authority: certtest.New(t), log: &watchedLog{changed: make(chan struct{}, 1)}}
	pair := l.authority.Issue("broker")
	config := troupe.Config{
		Journal: "memory", Listen: []string{anyPort}, ListenTLS: []string{anyPort}, HTTP: anyPort,
		TLSCert: pair.CertFile, TLSKey: pair.KeyFile, Logger: slog.New(slog.NewTextHandler(l.log, nil)),
	}
	if change != nil {
		change(&config, l.authority)
	}
	l.Broker = start(t, config)
	l.plain, l.secure = l.Addresses()[0], l.TLSAddresses()[0]
	return l
}

func roundTrip(t *testing.T, url string, options ...client.DialOption) error {
	t.Helper()
	c, err := client.Dial(bounded(t), url, options...)
	if err != nil {
		return err
	}
	defer c.Close()
	body := strings.Repeat("0123456789", 100_000)
	send(t, c, body)
	d := first(t, c)
	if string(d.Body) != body {
		t.Errorf("got %d bytes %.40q", len(d.Body), d.Body)
	}
	return d.Ack(t.Context())
}

func wantCause(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want %q", err, part)
	}
}

func TestTLSCarriesMessagesForAClientThatTrustsIt(t *testing.T) {
	b := listen(t, nil)
	wantCause(t, roundTrip(t, "troupes://"+b.secure, client.TLS(b.authority.Client())), "")
	wantCause(t, roundTrip(t, "troupes://"+b.secure), "certificate")
	wantCause(t, roundTrip(t, "troupe://"+b.plain, client.TLS(b.authority.Client())), "start it with troupes://")

	old := b.authority.Client()
	old.MaxVersion = tls.VersionTLS12
	wantCause(t, roundTrip(t, "troupes://"+b.secure, client.TLS(old)), "")
}

func TestClientCertificates(t *testing.T) {
	for optional, without := range map[bool]string{false: "certificate required", true: ""} {
		b := listen(t, func(c *troupe.Config, a *certtest.Authority) { c.TLSClientCA, c.TLSClientOptional = a.File, optional })
		url := "troupes://" + b.secure
		wantCause(t, roundTrip(t, url, client.TLS(b.authority.Client(b.authority.Issue("shop")))), "")
		wantCause(t, roundTrip(t, url, client.TLS(b.authority.Client())), without)
		wantCause(t, roundTrip(t, url, client.TLS(b.authority.Client(certtest.New(t).Issue("stranger")))), "unknown certificate authority")
		b.log.await(t, "TLS failed")
	}
}

func TestTheWrongKindOfPortIsNamedInTheLog(t *testing.T) {
	b := listen(t, nil)
	wantCause(t, roundTrip(t, "troupes://"+b.plain, client.TLS(b.authority.Client())), "handshake failure")
	b.log.await(t, "protocol=TLS")
	wantCause(t, roundTrip(t, "troupe://"+b.secure), "TLS")
	b.log.await(t, "refused plain bytes on a TLS port")
	b.log.await(t, "protocol=Troupe")
}

func TestStalledHandshakesDelayNobody(t *testing.T) {
	b := listen(t, nil)
	for range 100 {
		socket := must(net.Dial("tcp", b.secure))
		defer socket.Close()
		must(socket.Write([]byte("\x16\x03\x01")))
	}
	wantCause(t, roundTrip(t, "troupes://"+b.secure, client.TLS(b.authority.Client())), "")
}

func TestCertificatesReloadAndABadPairKeepsTheOld(t *testing.T) {
	t.Parallel()
	var certFile, keyFile string
	b := listen(t, func(c *troupe.Config, _ *certtest.Authority) { certFile, keyFile = c.TLSCert, c.TLSKey })
	wantShown := func(want string) {
		t.Helper()
		for _, address := range []string{b.secure, b.HTTPAddress()} {
			socket := must(tls.Dial("tcp", address, b.authority.Client()))
			if got := socket.ConnectionState().PeerCertificates[0].Subject.CommonName; got != want {
				t.Errorf("%s shows %q, want %q", address, got, want)
			}
			socket.Close()
		}
	}
	old := must(client.Dial(t.Context(), "troupes://"+b.secure, client.TLS(b.authority.Client()), client.NoReconnect()))
	defer old.Close()

	renewed := b.authority.Issue("renewed")
	wantCause(t, os.Rename(renewed.CertFile, certFile), "")
	b.log.await(t, "the old ones stay in use")
	wantShown("broker")
	wantCause(t, os.Rename(renewed.KeyFile, keyFile), "")
	b.log.await(t, "reloaded the TLS files")
	wantShown("renewed")
	send(t, old, "still connected")
}

func TestHTTPSRequiresNoClientCertificate(t *testing.T) {
	b := listen(t, func(c *troupe.Config, a *certtest.Authority) { c.TLSClientCA = a.File })
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: b.authority.Client(), DisableKeepAlives: true}}
	response, err := web.Get("https://" + b.HTTPAddress() + "/api/v1/server")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body := string(must(io.ReadAll(response.Body))); !strings.Contains(body, b.secure) {
		t.Errorf("the TLS port is not among the acceptors: %s", body)
	}
}

func TestUnixSockets(t *testing.T) {
	dir := must(os.MkdirTemp("", "")) // A test's own has too long a name for a socket.
	defer os.RemoveAll(dir)
	b := listen(t, func(c *troupe.Config, _ *certtest.Authority) {
		c.Listen, c.ListenTLS = []string{"unix:" + filepath.Join(dir, "plain")}, []string{"unix:" + filepath.Join(dir, "tls")}
	})
	wantCause(t, roundTrip(t, "troupe://"+b.plain), "")
	wantCause(t, roundTrip(t, "troupes://"+b.secure, client.TLS(&tls.Config{RootCAs: b.authority.Client().RootCAs})), "")
}

func TestMistakesInTheListenersLeaveTheDataAlone(t *testing.T) {
	authority := certtest.New(t)
	pair, other := authority.Issue("a"), authority.Issue("b")
	ports := []string{anyPort}
	for want, config := range map[string]troupe.Config{
		"needs a certificate":        {ListenTLS: ports},
		"go together":                {TLSCert: pair.CertFile},
		"would check no client":      {TLSCert: pair.CertFile, TLSKey: pair.KeyFile, TLSClientCA: authority.File},
		"needs --tls-client-ca":      {TLSClientOptional: true},
		"does not match":             {TLSCert: pair.CertFile, TLSKey: other.KeyFile},
		"cannot read a TLS file":     {TLSCert: pair.CertFile, TLSKey: pair.KeyFile + ".absent"},
		"holds no certificate":       {ListenTLS: ports, TLSCert: pair.CertFile, TLSKey: pair.KeyFile, TLSClientCA: pair.KeyFile},
		"--allow-anonymous":          {ListenTLS: []string{"192.0.2.1:0"}, TLSCert: pair.CertFile, TLSKey: pair.KeyFile},
		"unix:PATH":                  {Listen: []string{"unix:"}},
		`"a.example" is not an orig`: {AllowOrigins: []string{"a.example"}},
	} {
		config.DataDir = filepath.Join(t.TempDir(), "data")
		_, err := troupe.Start(t.Context(), config)
		wantCause(t, err, want)
		if _, err := os.Stat(config.DataDir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: the directory was made", want)
		}
	}
}
