// Package browser drives a headless Chromium as a person would. Its tests are those of the pages.
package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
)

// patience bounds one step, on however busy a machine.
const patience = 3 * time.Minute

// A Browser is one window. Its methods wait for what they need, and fail the test if that never comes.
type Browser struct {
	t   harness.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// Start starts $BOBBIN_CHROMIUM, or else the Chromium on PATH, until t ends. It can reach only loopback.
func Start(t harness.T) *Browser {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program(t)), chromedp.UserDataDir(harness.TempDir(t, "chromium")), chromedp.StartTimeout(patience),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeWindow := chromedp.NewContext(allocator)
	t.Cleanup(closeWindow)
	harness.Check(t, chromedp.Do(ctx)) // the context of the first call is the browser's life
	b := &Browser{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err == nil && message.IsException() || message.Type == chromedp.ConsoleError {
				b.mu.Lock()
				b.complaints = append(b.complaints, message.String())
				b.mu.Unlock()
			}
		}
	}()
	b.Look(1280, 800, "light")
	return b
}

func program(t harness.T) string {
	for _, name := range []string{cmp.Or(os.Getenv("BOBBIN_CHROMIUM"), "chromium"), "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("Chromium is not on PATH: run scripts/prerequisites.sh, or set BOBBIN_CHROMIUM")
	return ""
}

// Complaints returns the errors that the console has shown since the last call, such as a breach of the content security policy.
func (b *Browser) Complaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

func try[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func do[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := try(b, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Look sets the window's size, and the system's theme to "light" or "dark".
func (b *Browser) Look(width, height int64, theme string) {
	b.t.Helper()
	do(b, "resizing", chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	harness.Check(b.t, err)
}

// Open goes to an address.
func (b *Browser) Open(url string) {
	b.t.Helper()
	do(b, "opening "+url, chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression, once it has one if it is a promise.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return do(b, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always can be
	return string(quoted)
}

// Await waits until the first element that a selector finds shows all the texts, and returns what it shows.
func (b *Browser) Await(selector string, texts ...string) (shown string) {
	b.t.Helper()
	harness.Eventually(b.t, fmt.Sprintf("%s to show %q", selector, texts), func() (err error) {
		shown, err = try(b, chromedp.Evaluate[string](`document.readyState === "complete" && document.querySelector(`+quote(selector)+`).innerText`))
		if err == nil && slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) }) {
			err = fmt.Errorf("it shows %q", shown)
		}
		return err
	})
	return shown
}

// Follow goes where the first link within a selector leads whose text holds the given one.
func (b *Browser) Follow(selector, text string) {
	b.t.Helper()
	var url string
	harness.Eventually(b.t, fmt.Sprintf("a link %q in %s", text, selector), func() (err error) {
		url, err = try(b, chromedp.Evaluate[string](fmt.Sprintf(
			`[...document.querySelector(%s).querySelectorAll("a[href]")].find(a => a.innerText?.includes(%s)).href`, quote(selector), quote(text))))
		return err
	})
	b.Open(url) // a click could miss, since the page may move under the pointer
}

// Press gives the focus to the element that a selector finds, and presses Enter.
func (b *Browser) Press(selector string) {
	b.t.Helper()
	b.Await(selector)
	Eval[bool](b, `document.querySelector(`+quote(selector)+`).focus(), true`)
	b.Type("\r")
}

// Type presses keys.
func (b *Browser) Type(keys string) {
	b.t.Helper()
	do(b, "typing "+keys, chromedp.KeyEvent(keys))
}

// Screenshot returns the whole page as a PNG file.
func (b *Browser) Screenshot() []byte {
	b.t.Helper()
	return do(b, "taking a screenshot", chromedp.FullScreenshot(100))
}

// Search presses the key that leads to a page's search box, and types there.
func (b *Browser) Search(keys string) {
	b.t.Helper()
	b.Type("/\b" + keys) // unlike a keyboard, the driver types the slash even though the page has taken the key
}
