// Package process runs the programs that load and fault tests put under load:
// it starts them, waits until they serve, reads their CPU time and memory from
// the system, and ends them. A child never outlives its parent, even one that
// is killed.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Command says what to start.
type Command struct {
	// Name stands for the process in errors.
	Name string
	Path string
	Args []string
	// Env is added to this process's environment.
	Env []string
}

// Process is a child, running or ended. Its methods may be called concurrently.
type Process struct {
	name   string
	cmd    *exec.Cmd
	output tail
	exited chan struct{}
	exit   error // set before exited is closed
}

// Start returns as soon as the child exists. End it with Stop or Kill.
func Start(command Command) (*Process, error) {
	p := &Process{name: command.Name, cmd: exec.Command(command.Path, command.Args...), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), command.Env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.cmd.WaitDelay = time.Second // a grandchild may hold the output open
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.name, err)
	}
	untie, err := tieToParent(p.PID())
	if err != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		return nil, fmt.Errorf("starting %s: %w", p.name, err)
	}
	go func() {
		p.exit = p.cmd.Wait()
		untie()
		close(p.exited)
	}()
	return p, nil
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the child has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Output returns the end of what the child has printed, on both streams.
func (p *Process) Output() string { return p.output.String() }

// Wait blocks until the child ends by itself, and returns all the CPU time that it used. The error says that its exit status was not 0.
func (p *Process) Wait() (cpu time.Duration, _ error) {
	<-p.exited
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), p.failure()
}

// Signal sends the child a signal, such as SIGSTOP.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the child as kill -9 does, and returns when it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

// Stop asks the child to end, and kills it if it has not after patience. The
// error says that it had to be killed, or did not exit with status 0. Windows
// has no way to ask, so there Stop is Kill.
func (p *Process) Stop(patience time.Duration) error {
	select {
	case <-p.exited:
		return p.failure()
	default:
	}
	if p.Signal(syscall.SIGTERM) == nil {
		select {
		case <-p.exited:
			return p.failure()
		case <-time.After(patience):
			p.Kill()
			return fmt.Errorf("%s was still running %v after SIGTERM, and was killed", p.name, patience)
		}
	}
	p.Kill()
	return nil
}

func (p *Process) failure() error {
	if p.exit == nil {
		return nil
	}
	return fmt.Errorf("%s ended with %w:\n%s", p.name, p.exit, p.Output())
}

// startLimit is far longer than a start takes, so that a busy machine does not fail one.
const startLimit = 90 * time.Second

// WaitReady polls ready until it returns nil. It gives up, quoting the child's
// output, when the child ends, ctx does, or a minute and a half has passed.
func (p *Process) WaitReady(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended before it was ready (%v):\n%s", p.name, p.cmd.ProcessState, p.Output())
		case <-ctx.Done():
			return fmt.Errorf("%s did not become ready (%w): %w\n%s", p.name, ctx.Err(), err, p.Output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// tail keeps the last 32 KiB that were written to it.
type tail struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *tail) Write(text []byte) (int, error) {
	const kept = 32 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.Write(text)
	t.text.Next(max(0, t.text.Len()-kept))
	return len(text), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
