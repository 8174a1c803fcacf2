package group

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
)

// protocolVersion is that of the links.
const protocolVersion = 1

// A greeting is one of the four frames that open a link:
//
//	dialler   Version, From, To, Nonce
//	listener  Nonce
//	dialler   Proof
//	listener  Proof
//
// The listener may send a Refusal in place of either of its own. It shows nothing
// that is made from the secret to one who has not proved to have it.
type greeting struct {
	Version int    `json:"version,omitempty"`
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Nonce   []byte `json:"nonce,omitempty"`
	Proof   []byte `json:"proof,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// A refusal is why one end will not have the other.
type refusal string

func (r refusal) Error() string { return string(r) }

type handshake struct {
	// misdialled, unless empty, is what a dialler is told that means another listener.
	misdialled string

	self, secret string
	dialled      bool
	nonce        []byte

	steps     int
	hello     greeting
	challenge []byte
}

func (h *handshake) done() bool { return h.steps == 2 }

func (h *handshake) proof(role string) []byte {
	mac := hmac.New(sha256.New, []byte(h.secret))
	mac.Write(encode([]any{role, h.hello, h.challenge}))
	return mac.Sum(nil)
}

// next returns the answer to g, if there is one. With an error, that is the last frame.
func (h *handshake) next(g greeting) (*greeting, error) {
	h.steps++
	if h.dialled {
		return h.nextAsDialler(g)
	}
	var why string
	switch {
	case h.steps == 1 && g.Version != protocolVersion:
		why = fmt.Sprintf("%s speaks version %d of the replication protocol, and %.64q version %d", h.self, protocolVersion, g.From, g.Version)
	case h.steps == 1:
		h.hello, h.challenge = g, h.nonce
		return &greeting{Nonce: h.nonce}, nil
	case !hmac.Equal(g.Proof, h.proof("dialler")):
		why = fmt.Sprintf("the cluster secret of %.64q is not that of %s", h.hello.From, h.self)
	case h.hello.To != h.self && h.misdialled != "":
		why = h.misdialled
	case h.hello.To != h.self || h.hello.From == h.self:
		why = fmt.Sprintf("the member lists differ: %.64q has the address of %s for %.64q", h.hello.From, h.self, h.hello.To)
	default:
		return &greeting{Proof: h.proof("listener")}, nil
	}
	return &greeting{Refusal: why}, refusal(why)
}

func (h *handshake) nextAsDialler(g greeting) (*greeting, error) {
	switch {
	case g.Refusal != "":
		return nil, refusal(g.Refusal)
	case h.steps == 1:
		h.challenge = g.Nonce
		return &greeting{Proof: h.proof("dialler")}, nil
	case !hmac.Equal(g.Proof, h.proof("listener")):
		return nil, fmt.Errorf("what answers for %s does not have the cluster secret", h.hello.To)
	}
	return nil, nil
}
