package ingest

import (
	"schemagate/internal/config"
	"schemagate/internal/ingest/quota"
)

// Upload counts a body's bytes against its producer's quota while they arrive. Otherwise a
// producer could fill the gateway's memory with bodies that its quota will never let through.
//
// What it counts is only a deposit. That is paid back when the records are charged, or by
// Refund. A nil Upload counts nothing. An Upload is for one goroutine.
type Upload struct {
	pipeline *Pipeline
	request  *Request
	deposit  quota.Deposit
	// begun is set by the first call of Arrived, which also finds out whether the request is a repeat.
	begun, isRepeat bool
}

// StartUpload is called before a request's body is read. It needs the request's topic, producer and idempotency key.
func (p *Pipeline) StartUpload(settings *config.Config, request *Request) *Upload {
	if len(settings.Quotas) > 0 {
		request.upload = &Upload{pipeline: p, request: request, deposit: quota.Deposit{Producer: request.Producer}}
	}
	return request.upload
}

// Arrived counts more bytes. If the producer's other requests have used its whole allowance,
// it pays the deposit back and returns a problem.OverQuota.
func (u *Upload) Arrived(bytes int) error {
	if u == nil {
		return nil
	}
	if !u.begun {
		u.begun, u.isRepeat = true, u.pipeline.window.knows(u.request.Producer, u.request.IdempotencyKey)
	}
	if u.isRepeat { // A 429 would hide that its records are stored.
		return nil
	}
	err := u.pipeline.options.Quotas.Add(&u.deposit, bytes)
	if err != nil {
		u.pipeline.countOverQuota(u.request.Topic, u.request.Producer)
	}
	return err
}

// Abandon leaves the bytes counted. It is for a body that its sender did not finish.
func (u *Upload) Abandon() {
	if u != nil {
		u.deposit.Forfeit()
	}
}

// Refund pays back what is still deposited.
func (u *Upload) Refund() {
	if u != nil {
		u.pipeline.options.Quotas.Refund(&u.deposit)
	}
}
