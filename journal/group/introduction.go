package group

import (
	"encoding/json"
	"fmt"
)

// An Introduction is the handshake of a group's links, for other ends that share its secret. Each
// end proves that it has the secret, and the dialler also that it means this listener. The caller frames the greetings.
type Introduction struct{ handshake }

// Introduce begins one at the end that has dialled, and returns its first greeting. The nonce must be random.
func Introduce(self, to, secret string, nonce []byte) (*Introduction, []byte) {
	hello := greeting{Version: protocolVersion, From: self, To: to, Nonce: nonce}
	return &Introduction{handshake{self: self, secret: secret, dialled: true, hello: hello}}, encode(hello)
}

// AwaitIntroduction begins one at the end that has accepted.
func AwaitIntroduction(self, secret string, nonce []byte) *Introduction {
	const misdialled = "its address now belongs to another member, or to a later start of it"
	return &Introduction{handshake{self: self, secret: secret, nonce: nonce, misdialled: misdialled}}
}

// Next takes a greeting, and returns the answer if there is one. With an error, that is the last.
func (i *Introduction) Next(data []byte) (answer []byte, err error) {
	var g greeting
	if err := json.Unmarshal(data, &g); err != nil {
		return nil, fmt.Errorf("a greeting cannot be read: %w", err)
	}
	next, err := i.next(g)
	if next != nil {
		answer = encode(next)
	}
	return answer, err
}

// Done reports whether the last greeting has come. If Next gave no error, the other end has proved itself.
func (i *Introduction) Done() bool { return i.done() }

// Dialler is what that end calls itself.
func (i *Introduction) Dialler() string { return i.hello.From }
