// Package httponly has the inputs and answers of the routes that are no operations, and so not in package admin.
package httponly

import "time"

// An Identity says who a request over HTTP is from.
type Identity struct {
	User       string `json:"user" doc:"empty unless the request has a valid login"`
	NeedsLogin bool   `json:"needsLogin" doc:"the broker has users"`
	ManagesAll bool   `json:"managesAll" doc:"the caller has the right to manage on #"`
	ReadOnly   bool   `json:"readOnly" doc:"the broker has no users and the caller is not on its machine, so it may change nothing"`
	Version    string `json:"version"`
}

// A Password is what a [Token] is given for.
type Password struct {
	User     string `json:"user" is:"required" doc:"the user's name"`
	Password string `json:"password" is:"secret" doc:"the user's password"`
}

// A Token stands for a password over HTTP.
type Token struct {
	Token   string    `json:"token" doc:"send it as Authorization: Bearer TOKEN"`
	User    string    `json:"user"`
	Expires time.Time `json:"expires" doc:"when it ends, however much it is used"`
}

// The states of a [Site].
const (
	SiteReady       = "ready"
	SiteNotReady    = "not-ready"
	SiteUnreachable = "unreachable"
)

// A Site is another broker that can be managed through this one.
type Site struct {
	Name  string `json:"name" doc:"slashes in it make a tree"`
	URL   string `json:"url"`
	State string `json:"state" doc:"ready, not-ready or unreachable"`
	Error string `json:"error,omitempty" doc:"why it is not ready"`
}

// Sites is all of them, by name.
type Sites struct {
	Sites []Site `json:"sites"`
}
