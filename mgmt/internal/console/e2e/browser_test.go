package e2e

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
)

var errNoChromium = errors.New("found no Chromium; install it, or name it in $CHROMIUM")

// stopBrowser is set once there is one to stop.
var stopBrowser = func() {}

func TestMain(m *testing.M) {
	status := m.Run()
	stopBrowser()
	os.Exit(status)
}

func findChromium() (string, error) {
	if named := os.Getenv("CHROMIUM"); named != "" {
		return exec.LookPath(named)
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errNoChromium
}

// sharedBrowser starts the process itself, since rod's launcher would download a browser and run a helper.
var sharedBrowser = sync.OnceValues(func() (*rod.Browser, error) {
	path, err := findChromium()
	if err != nil {
		return nil, err
	}
	profile := must(os.MkdirTemp("", "troupe-chromium-"))
	command := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage", "--no-proxy-server", "--no-startup-window",
		"--hide-scrollbars", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0", "--user-data-dir="+profile)
	// Each window would start processes for its own address bar and menus, which cost as much as the page.
	command.Args = append(command.Args, "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess")
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	lifeline := tieToThisProcess(command)
	output := must(command.StderrPipe())
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(profile))
	}
	browser, err := connect(output)
	stopBrowser = func() {
		if err != nil || browser.Close() != nil {
			_ = command.Process.Kill() // It may have ended already.
		}
		impatience := time.AfterFunc(10*time.Second, func() { _ = command.Process.Kill() })
		_ = command.Wait() // How it ends is no result of the tests.
		impatience.Stop()
		runtime.KeepAlive(lifeline)
		os.RemoveAll(profile)
	}
	return browser, err
})

// tieToThisProcess makes Chromium end even if the tests panic or are killed: it does when the pipe of its commands closes.
// The collector would close the end that is returned.
func tieToThisProcess(command *exec.Cmd) *os.File {
	if runtime.GOOS == "windows" { // A child inherits no such files there.
		return nil
	}
	commandsOut, commandsIn, err := os.Pipe()
	command.ExtraFiles = []*os.File{must(commandsOut, err), must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))}
	command.Args = append(command.Args, "--remote-debugging-pipe")
	return commandsIn
}

// connect reads Chromium's output up to the line that says where it listens.
func connect(output io.Reader) (*rod.Browser, error) {
	var said []string
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if url, found := strings.CutPrefix(lines.Text(), "DevTools listening on "); found {
			go func() { _, _ = io.Copy(io.Discard, output) }() // A full pipe would stop it.
			browser := rod.New().ControlURL(url).NoDefaultDevice()
			return browser, browser.Connect()
		}
		said = append(said, lines.Text())
	}
	return nil, fmt.Errorf("the browser did not start: %w\n%s", cmp.Or(lines.Err(), io.EOF), strings.Join(said, "\n"))
}

// needBrowser comes first in a test, so that one which is skipped starts no broker.
func needBrowser(t *testing.T) *rod.Browser {
	browser, err := sharedBrowser()
	if errors.Is(err, errNoChromium) && os.Getenv("REQUIRE_CLIENTS") != "1" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return browser
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
