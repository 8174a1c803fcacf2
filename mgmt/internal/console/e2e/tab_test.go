package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
)

// A tab is an operator at the console. Each step waits until the page is ready for it.
type tab struct {
	*testing.T
	page    *rod.Page
	context *rod.Browser
}

// prelude runs in each document before the console does.
const prelude = `
performance.setResourceTimingBufferSize(10000);
addEventListener("securitypolicyviolation", (event) => console.error("policy violation:", event.violatedDirective, event.sample));
const front = () => document.querySelector("dialog[open]") ?? document.body;
const labelOf = (element) => element.ariaLabel ?? (element.labels?.[0]?.firstElementChild === element ? element.nextSibling.firstChild : element.labels?.[0]?.firstChild ?? element).textContent.trim();
let heard = location.hash;
addEventListener("hashchange", () => (heard = location.hash));
const settled = () => heard === location.hash && document.querySelector("main") && !document.querySelector("[aria-busy]");
const find = (selector, label, row) => settled() && [...front().querySelectorAll(selector)].find((element) =>
	labelOf(element) === label && element.checkVisibility() && !element.ariaDisabled && (!row || element.closest("tr, section")?.textContent.includes(row)));
const calls = (part) => performance.getEntriesByType("resource").filter((entry) => entry.name.includes("/api/v1/") && entry.name.includes(part));

// A toast is gone in seconds, so each is noted.
const toasts = [];
addEventListener("DOMContentLoaded", () => new MutationObserver((changes) => changes.forEach((change) => change.addedNodes.forEach((toast) => toasts.push(toast.textContent))))
	.observe(document.getElementById("toasts"), { childList: true }));

// Requests are noted as they begin. A change waits for gate, if a test has set that.
const begun = [], realFetch = fetch;
let gate;
window.fetch = async (url, options) => {
	begun.push(url);
	if (options.method !== "GET") await gate;
	return realFetch(url, options);
};
`

// haste cuts the pauses between a page's requests to a quarter. Its time limits, and the life of a toast, stay.
const haste = `{
	const real = setTimeout;
	window.setTimeout = (then, millis) => real(then, millis >= 2000 && millis <= 5000 ? millis / 4 : millis);
}`

func (r *rig) open(fragment string) *tab { return r.openAt(r.url() + "/" + fragment) }

// openAt gives a tab with storage of its own. Any error in its console fails the test.
func (r *rig) openAt(url string) *tab {
	context := must(needBrowser(r.T).Incognito())
	r.Cleanup(func() { context.Close() })
	page := must(context.Page(proto.TargetCreateTarget{})).Context(r.ctx)
	b := &tab{T: r.T, page: page, context: context}
	b.watchConsole()
	must(page.EvalOnNewDocument(prelude))
	if os.Getenv("SCREENSHOTS") == "" { // A picture shows the charts at their own pace.
		must(page.EvalOnNewDocument(haste))
	}
	b.resize(1440, 900)
	b.ok(proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(page))
	b.prefer("light")
	b.ok(page.Navigate(url))
	b.ok(page.WaitLoad())
	return b
}

func (b *tab) watchConsole() {
	var mu sync.Mutex
	var problems []string
	note := func(problem string) {
		mu.Lock()
		defer mu.Unlock()
		problems = append(problems, problem)
	}
	go b.page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) {
			note(e.ExceptionDetails.Text + " " + cmp.Or(e.ExceptionDetails.Exception, &proto.RuntimeRemoteObject{}).Description)
		},
		func(e *proto.RuntimeConsoleAPICalled) {
			for _, arg := range e.Args {
				note(arg.Value.String() + arg.Description)
			}
		},
		func(e *proto.LogEntryAdded) {
			// The browser logs each refusal by the API, which the page is there to show.
			refusal := e.Entry.Source == proto.LogLogEntrySourceNetwork && strings.Contains(e.Entry.URL, "/api/v1/")
			// It asks for the icon when it likes, which may be after a test has stopped the broker. A 404 still counts.
			lateIcon := strings.HasSuffix(e.Entry.URL, "/icon.svg") && strings.Contains(e.Entry.Text, "net::ERR_")
			if !refusal && !lateIcon && (e.Entry.Level == proto.LogLogEntryLevelError || e.Entry.Level == proto.LogLogEntryLevelWarning) {
				note(e.Entry.Text + " " + e.Entry.URL)
			}
		},
	)()
	b.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, problem := range problems {
			b.Error("in the browser's console:", problem)
		}
	})
}

func (b *tab) ok(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *tab) eval(function string, args ...any) *proto.RuntimeRemoteObject {
	b.Helper()
	result, err := b.page.Eval(function, args...)
	b.ok(err)
	return result
}

// until calls a function of JavaScript until its result is true.
func (b *tab) until(what, function string, args ...any) {
	b.Helper()
	waiting := `async (...args) => {
		for (const end = Date.now() + 90000; Date.now() < end; await new Promise((wake) => setTimeout(wake, 25))) {
			if ((` + function + `)(...args)) return "";
		}
		return location.hash + "\n" + document.body.innerText.slice(0, 4000);
	}`
	if shown := b.eval(waiting, args...).Value.Str(); shown != "" {
		b.Fatalf("never: %s %.200q; the page is %s", what, args, shown)
	}
}

func (b *tab) see(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until("see", `(text) => document.body.innerText.includes(text)`, text)
	}
}

func (b *tab) seeIn(selector string, texts ...string) {
	b.Helper()
	b.until("see", `(selector, ...texts) => [...document.querySelectorAll(selector)].some((element) => texts.every((text) => element.innerText.includes(text)))`,
		append([]any{selector}, anys(texts)...)...)
}

func anys(texts []string) (all []any) {
	for _, text := range texts {
		all = append(all, text)
	}
	return all
}

func (b *tab) seeToast(text string) {
	b.Helper()
	b.until("a toast", `(text) => toasts.some((toast) => toast.includes(text))`, text)
}

// settle waits until the page shows what its URL names.
func (b *tab) settle() {
	b.Helper()
	b.until("the page has loaded", `settled`)
}

func (b *tab) seeNo(text string) {
	b.Helper()
	b.until("no longer see", `(text) => !document.querySelector("#app").innerText.includes(text)`, text)
}

func (b *tab) seeRows(n int) {
	b.Helper()
	b.until("rows", `(n) => document.querySelectorAll("main tbody tr").length === n`, n)
}

func (b *tab) click(label string) {
	b.Helper()
	b.clickIn("", label)
}

// clickIn clicks in the row, or the card, that has some text.
func (b *tab) clickIn(row, label string) {
	b.Helper()
	b.until("click", `(label, row) => { const found = find("a, button, summary, [type=checkbox]", label, row); return found && (found.focus(), found.click(), true) }`, label, row)
}

// confirm presses a button of the dialog, and waits for that to close.
func (b *tab) confirm(verb string) {
	b.Helper()
	b.until("confirm", `(verb) => { const found = find("dialog button", verb); return found && (found.click(), true) }`, verb)
	b.until("the dialog's end", `() => !document.querySelector("dialog")`)
}

// fill types into fields, given as label and text in turn.
func (b *tab) fill(labelsAndTexts ...string) {
	b.Helper()
	for i := 0; i < len(labelsAndTexts); i += 2 {
		b.until("find the field", `(label) => { const found = find("input, textarea", label); return found && (found.focus(), found.select(), true) }`, labelsAndTexts[i])
		b.ok(b.page.InsertText(labelsAndTexts[i+1]))
	}
}

func (b *tab) press(keys ...input.Key) {
	b.Helper()
	b.settle()
	b.ok(b.page.Keyboard.Type(keys...))
}

// visit returns once the console has heard of the new address.
func (b *tab) visit(fragment string) {
	b.Helper()
	b.eval(`(to) => to === location.hash || new Promise((done) => { addEventListener("hashchange", () => done(), {once: true}); location.hash = to })`, fragment)
}

func (b *tab) back() { b.eval(`() => history.back()`) }

func (b *tab) reload() {
	b.Helper()
	loaded := b.page.WaitEvent(&proto.PageLoadEventFired{})
	b.ok(proto.PageReload{}.Call(b.page))
	loaded()
}

func (b *tab) logIn(user string) {
	b.Helper()
	b.fill("User", user, "Password", password)
	b.press(input.Enter)
	b.seeIn("header.top", user)
}

// download clicks, and returns what the browser has saved.
func (b *tab) download(label string) []byte {
	b.Helper()
	dir := b.TempDir()
	b.ok(proto.BrowserSetDownloadBehavior{Behavior: "allowAndName", BrowserContextID: b.context.BrowserContextID, DownloadPath: dir, EventsEnabled: true}.Call(b.context))
	var name string
	saved := b.context.Context(b.page.GetContext()).EachEvent(func(e *proto.BrowserDownloadProgress) bool {
		name = filepath.Join(dir, e.GUID)
		_, err := os.Stat(name) // It may be another tab's.
		return e.State == proto.BrowserDownloadProgressStateCompleted && err == nil
	})
	b.click(label)
	saved()
	return must(os.ReadFile(name))
}

func (b *tab) resize(width, height int) {
	b.ok(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

// prefer sets the system's theme.
func (b *tab) prefer(scheme string) {
	b.ok(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(b.page))
}

// inspect checks what must hold of every page, wide and narrow, and takes its pictures if they are asked for.
func (b *tab) inspect(name string) {
	b.Helper()
	b.settle()
	const flaws = `() => [
		document.documentElement.scrollWidth > innerWidth && "it is wider than the window",
		document.querySelectorAll("h1").length !== 1 && "it has not one heading",
		/\bundefined\b|\bNaN\b|\[object /.test(document.body.innerText) && "it shows a missing value",
		/[\u202a-\u202e\u2066-\u2069\x00-\x08\x1b]/.test(document.body.innerText + document.title) && "it has a raw control character",
		[...document.querySelectorAll(".name")].some((name) => name.checkVisibility() && name.clientWidth < Math.min(name.scrollWidth, 36)) && "a name has no room",
		document.querySelector("body :is(script, iframe, b, img:not(.brand img))") && "text has become markup",
		...[...document.querySelectorAll("a, button, input, select, textarea")].map((control) => !labelOf(control) && "no label on " + control.outerHTML),
	].filter(Boolean).join("; ")`
	check := func(width int) {
		b.Helper()
		b.resize(width, 900)
		if found := b.eval(flaws).Value.Str(); found != "" {
			b.Errorf("%s, at a width of %d: %s", name, width, found)
		}
	}
	check(390)
	b.picture(name+"-narrow", "light")
	check(1440)
	b.picture(name+"-dark", "dark")
	b.picture(name+"-light", "light")
}

func (b *tab) picture(name, scheme string) {
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		b.prefer(scheme)
		b.ok(os.MkdirAll(dir, 0o755))
		b.ok(os.WriteFile(filepath.Join(dir, name+".png"), must(b.page.Screenshot(false, nil)), 0o644))
	}
}
