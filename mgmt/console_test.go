package mgmt_test

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

func TestTheConsoleIsServedToAnybodyAtAnyTime(t *testing.T) {
	r := serve(t)
	r.addUser("root", "#")
	r.recovering.Store(true)

	page := r.wants("200 <html", "GET /")
	for name, want := range map[string]string{
		"Content-Type": "text/html; charset=utf-8", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-cache",
		"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
			"frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	} {
		if got := page.header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	r.wants("304", "GET /", "If-None-Match: "+page.header.Get("ETag"))
	r.wants("200 <html", "GET /", `If-None-Match: "older"`)
	r.wants("200 <html", "GET /?from=mail", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document")
	r.wants("200 <html", "GET /", "Referer: http://wiki.example/")
	r.wants("403 --allow-host", "GET /", "Host: rebound.example")
	r.wants("405", "POST /")
}

func TestEveryFileOfTheConsoleHasItsType(t *testing.T) {
	r, assets := serve(t), os.DirFS("internal/console/assets")
	types := map[string]string{".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	err := fs.WalkDir(assets, ".", func(name string, _ fs.DirEntry, err error) error {
		if want, known := types[path.Ext(name)]; known {
			got := r.wants("200", "GET /console/"+name)
			if !strings.HasPrefix(got.header.Get("Content-Type"), want) || got.body != strings.TrimSpace(string(must(fs.ReadFile(assets, name)))) {
				t.Errorf("%s came as %v, in %d bytes", name, got.header, len(got.body))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{"/console/", "/console/nothing.js", "/console/../console.go", "/console/index.html"} {
		r.wants("404", "GET "+target)
	}
}

func TestAnAnswerOfTheAPICanRunNothing(t *testing.T) {
	r := serve(t)
	for _, got := range []answer{r.wants("200", "GET server"), r.wants("404", "GET nothing")} {
		policy := got.header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "self") || got.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("the headers are %v", got.header)
		}
	}
}
