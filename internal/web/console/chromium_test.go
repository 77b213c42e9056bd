package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// chromium is the one process that all tests share. TestMain stops it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop context.CancelFunc
	err  error
}

// newBrowser opens a tab that has its own cookies, cache and history.
func newBrowser(t *testing.T) browser {
	path, flags := testenv.Chromium(t)
	chromium.once.Do(func() {
		options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.WSURLReadTimeout(time.Minute)}
		for _, flag := range flags {
			options = append(options, chromedp.Flag(flag, true))
		}
		chromium.ctx, chromium.stop = chromedp.NewExecAllocator(context.Background(), options...)
		chromium.ctx, _ = chromedp.NewContext(chromium.ctx) // It ends with the process.
		chromium.err = chromedp.Do(chromium.ctx)
	})
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	return browser{t, chromium.ctx}.newTab(chromedp.WithNewBrowserContext())
}

func (b browser) newTab(options ...chromedp.ContextOption) browser {
	ctx, closeTab := chromedp.NewContext(b.ctx, options...)
	b.t.Cleanup(closeTab)
	ask(browser{b.t, ctx}, chromedp.EmulateViewport(1280, 900))
	ctx, stopClock := context.WithTimeout(ctx, 5*time.Minute)
	b.t.Cleanup(stopClock)
	return browser{b.t, ctx}
}

func ask[Answer any](b browser, action chromedp.Action[Answer]) Answer {
	b.t.Helper()
	answer, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return answer
}

// follow clicks, and waits for the page that it leads to.
func (b browser) follow(selector chromedp.CSS) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(selector)); err != nil {
		b.t.Fatalf("clicking %s: %v", selector, err)
	}
}

func (b browser) wantText(selector chromedp.CSS, want string) {
	b.t.Helper()
	if got := ask(b, chromedp.Text(selector)); !strings.Contains(got, want) {
		b.t.Fatalf("%s says %q, want %q", selector, got, want)
	}
}

func (b browser) count(selector string) int {
	b.t.Helper()
	return ask(b, chromedp.Evaluate[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
}

func (b browser) wantCount(selector string, want int) {
	b.t.Helper()
	if got := b.count(selector); got != want {
		b.t.Fatalf("the page has %d of %s, want %d:\n%s", got, selector, want, ask(b, chromedp.Text(chromedp.CSS("main"))))
	}
}

func (b browser) visit(address string) { b.t.Helper(); ask(b, chromedp.Navigate(address)) }

func (b browser) unfold(details chromedp.CSS) {
	b.t.Helper()
	ask(b, chromedp.Click(details+" summary"))
}

func (b browser) fill(field chromedp.CSS, text string) {
	b.t.Helper()
	ask(b, chromedp.Evaluate[bool](fmt.Sprintf(`(field => { field.focus(); field.select(); return document.execCommand("insertText", false, %q) })(document.querySelector(%q))`, text, field)))
}

// await waits until a script is true, even if the page is replaced meanwhile.
func (b browser) await(script string) {
	b.t.Helper()
	testenv.Eventually(b.t, script, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script))
		return holds
	})
}

func (b browser) awaitValue(field chromedp.CSS, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.value === %q", field, want))
}

// openBrowser is newBrowser with a first page.
func openBrowser(t *testing.T, address string) browser {
	t.Helper()
	b := newBrowser(t)
	b.visit(address)
	return b
}

func fieldNamed(name string) string { return "main [name=" + name + "]:not([type=hidden])" }

// enter takes the names and values of fields in turn.
func (b browser) enter(fields ...string) {
	b.t.Helper()
	for field := range slices.Chunk(fields, 2) {
		ask(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).value = %q", fieldNamed(field[0]), field[1])))
	}
}

func (b browser) field(name string) string {
	b.t.Helper()
	return ask(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.value ?? "(no such field)"`, fieldNamed(name))))
}

func (b browser) wantField(name, want string) {
	b.t.Helper()
	if got := b.field(name); got != want {
		b.t.Fatalf("the field %s has %q, want %q", name, got, want)
	}
}

// goBackUntil waits for an earlier page, which it knows by a script that is false on the present one.
func (b browser) goBackUntil(script string) {
	b.t.Helper()
	// The page can be gone before it answers, which is an error. The wait shows whether the step was taken.
	_, _ = chromedp.Run(b.ctx, chromedp.Evaluate[bool]("history.back(), true"))
	b.await(script)
}

// goBack waits for an earlier page, which it knows by an element that the present one lacks.
func (b browser) goBack(to chromedp.CSS) {
	b.t.Helper()
	b.goBackUntil(fmt.Sprintf(`document.readyState === "complete" && !!document.querySelector(%q)`, to))
}

func (b browser) signInAs(name string) {
	b.t.Helper()
	b.fill(".sign-in [name=key]", gatewaytest.KeyOf(name))
	b.follow("#sign-in")
}

// find uses the search box.
func (b browser) find(text string) {
	b.t.Helper()
	b.fill("#q", text)
	b.follow("#find")
}

// download clicks a link, and returns the text of the file that the browser saves under a name that fits a glob.
func (b browser) download(link chromedp.CSS, name string) string {
	b.t.Helper()
	folder, tab := b.t.TempDir(), chromedp.FromContext(b.ctx)
	settings := map[string]any{"behavior": "allow", "downloadPath": folder, "browserContextId": tab.BrowserContextID}
	if err := tab.Browser.Call(b.ctx, "Browser.setDownloadBehavior", settings, nil); err != nil {
		b.t.Fatal(err)
	}
	ask(b, chromedp.Click(link))
	var text []byte
	testenv.Eventually(b.t, "the browser has saved "+name, func() bool {
		if saved, _ := filepath.Glob(filepath.Join(folder, name)); len(saved) > 0 {
			text, _ = os.ReadFile(saved[0])
		}
		return len(text) > 0
	})
	return string(text)
}

// slowLink is a proxy between a browser and the gateway. With it, a double click does not depend on timing.
type slowLink struct {
	URL string
	// holds has a channel if the next answer to a form is to be kept back until the browser hangs up.
	// The proxy closes that channel when the gateway has given the answer.
	holds chan chan struct{}
}

func (c console) slowLink() slowLink {
	gateway, _ := url.Parse(c.URL)
	proxy, holds := httputil.NewSingleHostReverseProxy(gateway), make(chan chan struct{}, 1)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.Method != http.MethodPost {
			return nil
		}
		select {
		case held := <-holds:
			close(held)
			<-answer.Request.Context().Done()
			return answer.Request.Context().Err()
		default:
			return nil
		}
	}
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	server := httptest.NewServer(proxy)
	c.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return slowLink{server.URL, holds}
}

// doubleClick clicks again when the gateway has acted on the first click, and waits for the page that says how it ended.
func (b browser) doubleClick(link slowLink, button chromedp.CSS) {
	b.t.Helper()
	held := make(chan struct{})
	link.holds <- held
	at := ask(b, chromedp.Evaluate[[]float64](fmt.Sprintf(`(button => {
		window.clicked = true;
		button.scrollIntoView();
		const box = button.getBoundingClientRect();
		return [box.x + 9, box.y + 9];
	})(document.querySelector(%q))`, button)))
	ask(b, chromedp.MouseClickXY(at[0], at[1]))
	select {
	case <-held:
	case <-b.ctx.Done():
		b.t.Fatal("the first click sent nothing")
	}
	ask(b, chromedp.MouseClickXY(at[0], at[1]))
	b.await(`!window.clicked && document.readyState === "complete"`)
}
