package links

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/wire/transport/internal/netconn"
)

// wrongSecret ends a connection over TLS if no authority vouches for its peer, and nor does the secret.
type wrongSecret struct{}

func (wrongSecret) Error() string {
	return "the two ends differ in their --cluster-secret, or something between them has opened the TLS"
}

func (wrongSecret) Is(target error) bool { return target == group.ErrRefused }

const exporterLabel = "EXPORTER-troupe-link"

// secure returns socket as it is without TLS, and closes it on an error. The host is empty at the end that has accepted.
func (n *Network) secure(ctx context.Context, socket net.Conn, host string) (net.Conn, error) {
	if n.credentials == nil {
		return socket, nil
	}
	own, certifiedHost := n.credentials.Current(), host
	if n.config.AnyHost {
		certifiedHost = ""
	}
	config := &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: own.Certificates, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own.Certificates[0], nil },
		ServerName:           host, ClientAuth: tls.RequireAnyClientCert,
		// The stock check would refuse a server's certificate at the end that dials.
		InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error { return verify(state, own.ClientCAs, certifiedHost) },
	}
	secured := tls.Server(socket, config)
	if host != "" {
		secured = tls.Client(socket, config)
	}
	detach := context.AfterFunc(ctx, func() { _ = socket.Close() })
	err := secured.Handshake()
	if err == nil {
		err = n.exchangeProofs(secured, host != "", own.ClientCAs != nil && !n.config.AnyHost)
	}
	if !detach() {
		err = fmt.Errorf("no TLS handshake: %w", context.Cause(ctx))
	}
	if err == nil {
		return secured, nil
	}
	_ = socket.Close() // The cause is err.
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain || errors.Is(netconn.Cause(err), io.EOF) {
		err = fmt.Errorf("no TLS handshake; either all members have --tls-cert or none has: %s", err.Error())
	}
	return nil, err
}

func verify(state tls.ConnectionState, authorities *x509.CertPool, host string) error {
	if authorities == nil {
		return nil
	}
	options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool(), DNSName: host, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := state.PeerCertificates[0].Verify(options); err != nil {
		return fmt.Errorf("the peer's certificate does not pass --replica-ca: %w", err)
	}
	return nil
}

// exchangeProofs ties the secret to this very session, so that somebody who stood
// between the ends, with a session to each, could pass neither's proof to the other.
func (n *Network) exchangeProofs(secured *tls.Conn, dialled, certified bool) error {
	state := secured.ConnectionState()
	session, err := state.ExportKeyingMaterial(exporterLabel, nil, sha256.Size)
	if err != nil {
		return err
	}
	proofOf := func(dialler bool) []byte {
		mac := hmac.New(sha256.New, []byte(n.config.Secret))
		mac.Write(fmt.Appendf(nil, "%t %x", dialler, session))
		return mac.Sum(nil)
	}
	own, theirs := proofOf(dialled), make([]byte, sha256.Size)
	if dialled {
		if _, err := secured.Write(own); err != nil {
			return err
		}
	}
	if _, err := io.ReadFull(secured, theirs); err != nil {
		return err
	}
	if !certified && !hmac.Equal(theirs, proofOf(!dialled)) {
		err = wrongSecret{}
		clear(own) // A stranger gets nothing to try guesses on.
	}
	if !dialled {
		_, writeErr := secured.Write(own)
		err = cmp.Or(err, writeErr)
	}
	return err
}
