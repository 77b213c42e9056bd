package cli

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress draws a bar if its output is a terminal. It erases the bar before it prints a notice.
type progress struct {
	mu  sync.Mutex // a notice may come from the goroutine that reads the input
	out io.Writer
	bar *progressbar.ProgressBar
}

func newProgress(out io.Writer, sources []source) *progress {
	p := &progress{out: out}
	if !isTerminal(out) {
		return p
	}
	var total int64
	for _, source := range sources {
		if source.stdin != nil && isTerminal(source.stdin) {
			printLine(out, "Reading records from the terminal; end with Ctrl-D.")
			return p
		}
		if total += source.info.Size(); !source.info.Mode().IsRegular() {
			total = -1 // a spinner
			break
		}
	}
	if total != 0 {
		p.bar = newBar(out, total, progressbar.OptionShowBytes(true))
	}
	return p
}

func newBar(out io.Writer, total int64, more progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, more,
		progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(16),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSpinnerType(14), progressbar.OptionSetSpinnerChangeInterval(0))
}

// showOffsets returns a function that draws how much of a topic has been read.
func (p *progress) showOffsets(label string) func(read, of int64) {
	if !isTerminal(p.out) {
		return nil
	}
	return func(read, of int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.bar == nil || p.bar.IsFinished() {
			p.bar = newBar(p.out, of, progressbar.OptionSetDescription(label))
		}
		_ = p.bar.Set64(read)
	}
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A bar that cannot be drawn is no reason to stop the work, so its errors are ignored.

func (p *progress) show(batch []*item, report *sendReport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil && len(batch) > 0 {
		p.bar.Describe(counted(report.Records, "record"))
		_ = p.bar.Set64(batch[len(batch)-1].readTo)
	}
}

func (p *progress) notice(format string, args ...any) {
	p.clear()
	p.mu.Lock()
	defer p.mu.Unlock()
	printLine(p.out, format, args...)
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
