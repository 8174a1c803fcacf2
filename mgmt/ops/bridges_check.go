package ops

import (
	"cmp"
	"net"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/brokerurl"
	"github.com/troupemq/troupe/mgmt/admin"
)

const maxURLBytes = 4096

// coreBridge checks what any broker would. It gives no id.
func coreBridge(in admin.BridgeSpec) (actors.Bridge, error) {
	b := actors.Bridge{
		Name: in.Name, Queue: in.Queue, URL: in.URL, To: in.To, Pull: in.Pull, Filter: in.Filter, Paused: in.Paused != nil && *in.Paused, Compress: in.Compress,
		TLS: actors.BridgeTLS{CA: in.CA, Cert: in.Cert, Key: in.Key, ServerName: in.ServerName},
	}
	if isURL(b.Name) || isURL(b.Queue) || isURL(b.To) { // The errors below would repeat it.
		return b, invalid("a bridge has a URL where a name belongs; the order is name, queue, url, to")
	}
	target, urlErr := brokerurl.ParseTarget(b.URL)
	_, filterErr := compile(b.Filter)
	given := func(key, value string, err error) error {
		if value == "" {
			return invalid("the bridge %q has no %s; give it a queue, a url and a to", b.Name, key)
		}
		return err
	}
	foreign := strings.HasPrefix(strings.ToLower(b.URL), "amqp")
	return b, cmp.Or(checkLabel("bridge's name", b.Name), given("queue", b.Queue, checkBridgeEnd(b, b.Queue, true, foreign && b.Pull)), given("url", b.URL, urlErr),
		given("to", b.To, checkBridgeEnd(b, b.To, false, foreign && !b.Pull)), filterErr, checkBridgeLink(b, target))
}

func isURL(text string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(text), "://")
	return found && (strings.HasPrefix(scheme, "troupe") || strings.HasPrefix(scheme, "amqp"))
}

// checkBridgeEnd lets a foreign end have any name, since vendors differ: RabbitMQ has /queues/NAME.
func checkBridgeEnd(b actors.Bridge, end string, isSource, foreign bool) error {
	if foreign {
		return checkLabel("far broker's address", end)
	}
	switch name, err := actors.NameIn(end); {
	case err != nil:
		return err
	case !isSource && strings.ContainsAny(name, "*#"):
		return invalid("the bridge %q cannot send to the pattern %q; name one queue or topic", b.Name, end)
	case strings.ContainsAny(name, "*#") && !strings.Contains(end, ":"):
		return invalid("the bridge %q takes a bare name for a queue's, which has no wildcard; write %s", b.Name, actors.TopicPrefix+end)
	case name == actors.ManagementAddress || !isSource && name == actors.NotificationAddress:
		return invalid("the bridge %q cannot use %s, which the broker keeps for itself", b.Name, name)
	}
	return nil
}

func checkBridgeLink(b actors.Bridge, target brokerurl.Target) error {
	switch {
	case max(len(b.URL), len(b.TLS.CA), len(b.TLS.Cert), len(b.TLS.Key), len(b.TLS.ServerName)) > maxURLBytes || strings.Contains(b.TLS.CA+b.TLS.Cert+b.TLS.Key, "-----BEGIN"):
		return invalid("the bridge %q takes the paths of its PEM files, not what they hold; these and its URL have at most %d bytes each", b.Name, maxURLBytes)
	case b.Compress && target.AMQP:
		return invalid("the bridge %q cannot compress, which AMQP 1.0 has no way to do; use troupe:// if the far broker is a Troupe", b.Name)
	case b.TLS != actors.BridgeTLS{} && !target.Secure:
		return invalid("the bridge %q has options for TLS, but its URL does not start with troupes:// or amqps://", b.Name)
	case (b.TLS.Cert == "") != (b.TLS.Key == ""):
		return invalid("the bridge %q needs both a cert and its key, or neither", b.Name)
	}
	if _, _, err := net.SplitHostPort(b.TLS.ServerName); err == nil {
		return invalid("the server name of the bridge %q is a host's name, with no port", b.Name)
	}
	return nil
}

func splitAtPassword(url string) (before, password, after string) {
	start, end := 0, strings.LastIndexByte(url, '@')
	if scheme, _, found := strings.Cut(url, "://"); found && !strings.ContainsAny(scheme, ":@") {
		start = len(scheme) + len("://")
	}
	if colon := strings.IndexByte(url[start:max(start, end)], ':'); colon >= 0 {
		return url[:start+colon+1], url[start+colon+1 : end], url[end:]
	}
	return url, "", ""
}

func passwordIn(url string) string {
	_, password, _ := splitAtPassword(url)
	return password
}

func hidePassword(url string) string {
	if before, password, after := splitAtPassword(url); password != "" {
		return before + admin.HiddenPassword + after
	}
	return url
}

// auditedURL hides all of one that is malformed, since its password could be anywhere.
func auditedURL(url string) string {
	if _, err := brokerurl.ParseTarget(url); err != nil {
		return "(hidden)"
	}
	return hidePassword(url)
}
