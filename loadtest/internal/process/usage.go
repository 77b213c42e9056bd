package process

import (
	"fmt"
	"time"

	system "github.com/shirou/gopsutil/v4/process"
)

// CPUTime returns the user and system time that the running child has used.
// Linux counts it in steps of 10 ms.
func (p *Process) CPUTime() (time.Duration, error) {
	times, err := p.inSystem().Times()
	if err != nil {
		return 0, fmt.Errorf("reading the CPU time of %s: %w", p.name, err)
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), nil
}

// WatchMemory reads the child's resident memory 20 times a second until peak is
// called, once, which returns the most it saw, in bytes. A Go program gives
// memory back over seconds, so its peaks are not missed.
func (p *Process) WatchMemory() (peak func() uint64) {
	stop, result := make(chan struct{}), make(chan uint64)
	go func() {
		ticker := time.NewTicker(50 * time.Millisecond)
		defer ticker.Stop()
		most := p.resident()
		for {
			select {
			case <-ticker.C:
				most = max(most, p.resident())
			case <-stop:
				result <- max(most, p.resident())
				return
			}
		}
	}()
	return func() uint64 {
		close(stop)
		return <-result
	}
}

func (p *Process) resident() uint64 {
	memory, err := p.inSystem().MemoryInfo()
	if err != nil {
		return 0 // it has ended
	}
	return memory.RSS
}

func (p *Process) inSystem() *system.Process { return &system.Process{Pid: int32(p.PID())} }
