package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileLargerThanMemoryIsOneMessage(t *testing.T) {
	b := serve(t, t.TempDir(), "--memory-limit", "1MiB", "--max-message-size", "4MiB")
	body, path := numberedLines(1, 250_000), filepath.Join(t.TempDir(), "body")
	check(t, os.WriteFile(path, []byte(body), 0o600))
	b.command("send", "q", "first").exits(0)
	b.command("send", "q", "--file", path).exits(0)
	b.command("send", "q", "--file", "-").input(body+body).exits(1, "--max-message-size")
	b.command("send", "q", "--file", "-").input(body).exits(0)
	b.command("send", "q", "--file", path+"-missing").exits(1, "body-missing")
	b.command("send", "q", "text", "--file", path).exits(2, "neither BODY")

	cut := b.command("receive", "q")
	cut.Stdout = nil
	out, err := cut.StdoutPipe()
	check(t, err)
	cut.start()
	_, err = io.CopyN(io.Discard, out, 100)
	check(t, err)
	check(t, out.Close())
	cut.exits(1, "was cut off", "messages printed: 1")

	wantText(t, b.command("receive", "q", "--count", "2").exits(0), body+"\n"+body+"\n")
	b.holds("q", "")
}
