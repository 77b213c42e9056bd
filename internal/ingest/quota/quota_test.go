package quota

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

func newLedger(quotas ...config.Quota) *Ledger {
	return New(config.NewLive(config.Config{Quotas: quotas}))
}

// wantWait takes a wait of zero to mean that the usage passes.
func wantWait(t *testing.T, l *Ledger, producer string, usage Usage, want time.Duration) {
	t.Helper()
	var got time.Duration
	if err := l.Charge(producer, usage); err != nil {
		got = problem.Of(err).RetryAfter
	}
	if got.Round(time.Millisecond) != want {
		t.Fatalf("%s, %+v: told to wait %v, want %v", producer, usage, got, want)
	}
}

func TestWaitIsExactAndARefusalCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger(config.Quota{Producer: "*", RecordsPerSecond: 10, BytesPerSecond: 1000, Burst: 2 * time.Second})
		time.Sleep(time.Hour) // saves up no more than the burst
		wantWait(t, l, "a", Usage{20, 1000}, 0)
		wantWait(t, l, "a", Usage{5, 1000}, 500*time.Millisecond)
		wantWait(t, l, "a", Usage{5, 1800}, 800*time.Millisecond)
		time.Sleep(800 * time.Millisecond)
		wantWait(t, l, "a", Usage{5, 1800}, 0)

		wantWait(t, l, "a", Usage{100, 0}, 1700*time.Millisecond) // over the burst, so it waits for all of it
		time.Sleep(1701 * time.Millisecond)
		wantWait(t, l, "a", Usage{100, 0}, 0)
		wantWait(t, l, "a", Usage{1, 0}, 8100*time.Millisecond)
	})
}

func TestFirstMatchWinsAndEachProducerHasItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger(config.Quota{Producer: "shop/free"}, config.Quota{Producer: "shop*", RecordsPerSecond: 1})
		for producer, wait := range map[string]time.Duration{"shop/free": 0, "other": 0, "shop/a": time.Second, "shop/b": time.Second} {
			wantWait(t, l, producer, Usage{Records: 1}, 0)
			wantWait(t, l, producer, Usage{Records: 1}, wait)
		}
		l.config.Replace(config.Config{Quotas: []config.Quota{{Producer: "shop/a", RecordsPerSecond: 0.5}}})
		wantWait(t, l, "shop/a", Usage{Records: 1}, 2*time.Second)
		wantWait(t, l, "shop/b", Usage{Records: 1}, 0)
	})
}

func TestMadeUpNamesShareAnAccountOnceThereAreTooMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger(config.Quota{Producer: "named", RecordsPerSecond: 1}, config.Quota{Producer: "*", RecordsPerSecond: 1})
		for i := range maxAccounts + 1 {
			wantWait(t, l, strconv.Itoa(i), Usage{Records: 1}, 0)
		}
		wantWait(t, l, "late", Usage{Records: 1}, time.Second)
		wantWait(t, l, "named", Usage{Records: 1}, 0)
		time.Sleep(time.Second)
		if wantWait(t, l, "late", Usage{Records: 1}, 0); len(l.accounts) != 1 {
			t.Errorf("%d accounts are kept", len(l.accounts))
		}
	})
}

func BenchmarkCharge(b *testing.B) {
	l := newLedger(config.Quota{Producer: "*", RecordsPerSecond: 1e12})
	b.ReportAllocs()
	for b.Loop() {
		if err := l.Charge("checkout", Usage{1, 300}); err != nil {
			b.Fatal(err)
		}
	}
}
