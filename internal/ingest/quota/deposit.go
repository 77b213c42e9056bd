package quota

import "math"

// Deposit is what has been counted for a body that is still arriving.
type Deposit struct {
	Producer string
	bytes    float64
}

// Add counts more of a body's bytes. It refuses them, and pays the whole deposit back, if the
// producer is past its burst without this body. So a body that is alone is never refused here.
func (l *Ledger) Add(d *Deposit, bytes int) (err error) {
	l.update(d.Producer, func(a *account) {
		others := max(a.bytes-d.bytes, 0)
		if others <= a.quota.BytesPerSecond*a.quota.BurstSeconds() {
			a.bytes, d.bytes = a.bytes+float64(bytes), d.bytes+float64(bytes)
			return
		}
		// What the body holds is not known yet, so it is told to wait for a whole allowance.
		a.bytes, d.bytes = others, 0
		err = a.refusal(d.Producer, Usage{Records: math.MaxInt32, Bytes: math.MaxInt})
	})
	return err
}

// Refund pays a deposit back.
func (l *Ledger) Refund(d *Deposit) {
	if d.bytes > 0 {
		l.update(d.Producer, func(a *account) { a.bytes = max(a.bytes-d.bytes, 0) })
		d.bytes = 0
	}
}

// Forfeit leaves the deposit counted for good.
func (d *Deposit) Forfeit() { d.bytes = 0 }
