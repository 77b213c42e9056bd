package ingest

import (
	"schemagate/internal/config"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/ingest/quota"
	"schemagate/internal/problem"
)

// What a request is reckoned to hold beside its body, in bytes.
const (
	// requestCost is its goroutine's stack and its HTTP state.
	requestCost = 12 << 10
	// listedCost is a record's place in the growing list that a body is cut into.
	listedCost = 384
	// recordCost is its place in each later list on its way, and its part of the reply.
	recordCost = 768
	// HeaderCost is a record header's place in a list that was grown to hold it.
	HeaderCost = 100
	// violationCopies are the violation itself, and its text in a reply's growing buffer or a dead letter.
	violationCopies = 4
	// encodedCopies are the record as encoded, and the same in Kafka's batch.
	encodedCopies = 2
)

var errTooManyRunning = problem.Overloaded.New("as many requests are in progress as limits.connections allows")

// Tab joins the several Requests that serve one call, so that a quota refuses
// the call before anything is written, or not at all.
type Tab struct {
	// Payer is whose quota the records count against.
	Payer string
	// passed is set by the first charge. Later ones only add to the payer's debt.
	passed bool
}

// admit counts a request as running, and claims what it needs whatever its
// records hold. Call leave even after an error.
func (p *Pipeline) admit(request *Request, limits config.Limits) error {
	// The other connections are left for health checks and operators, who must not wait behind Kafka.
	if p.running.Add(1) > int64(limits.Connections-limits.Connections/4) {
		return errTooManyRunning
	}
	if request.Memory == nil {
		request.Memory, request.ownMemory = new(inflight.Claim), true
		request.Memory.Open(p.options.Budget)
	}
	return request.hold(requestCost, len(request.Records)*recordCost)
}

func (p *Pipeline) leave(request *Request) {
	p.running.Add(-1)
	if request.ownMemory {
		request.Memory.Release()
		request.Memory, request.ownMemory, request.resultBytes = nil, false, 0
	} else if request.workBytes > 0 {
		request.Memory.Give(request.workBytes)
	}
	request.workBytes = 0
}

// hold claims more memory: work until Ingest returns, and results beyond that.
func (r *Request) hold(work, results int) error {
	if err := r.Memory.Take(work + results); err != nil {
		return err
	}
	r.workBytes, r.resultBytes = r.workBytes+work, r.resultBytes+results
	return nil
}

// ReleaseResults gives back what Memory holds for the results. It is for a claim that serves further Requests.
func (r *Request) ReleaseResults() {
	if r.resultBytes > 0 {
		r.Memory.Give(r.resultBytes)
		r.resultBytes = 0
	}
}

// usageOf is what an attempt sends: the records that no earlier one settled.
func usageOf(request *Request, earlier []Result) (usage quota.Usage) {
	for i := range request.Records {
		if record := &request.Records[i]; earlier == nil || !earlier[i].settled() {
			usage.Records++
			usage.Bytes += recordSize(record.Key.Bytes, record.Value.Bytes, record.Headers)
		}
	}
	return usage
}

func (p *Pipeline) chargeQuota(request *Request, usage quota.Usage) error {
	tab := request.Tab
	if tab == nil {
		tab = &Tab{Payer: request.Producer}
	}
	var err error
	switch {
	case request.Unmetered && tab.passed:
	case request.Unmetered:
		// Otherwise a producer could have any number of costly records checked, and only then be refused.
		err = p.quotas.Allows(tab.Payer, usage)
	case tab.passed:
		p.quotas.Owe(tab.Payer, usage)
	default:
		err = p.quotas.Charge(tab.Payer, usage)
		tab.passed = err == nil
	}
	if err != nil && p.options.OnOverQuota != nil {
		p.options.OnOverQuota(request.Topic, tab.Payer)
	}
	return err
}

// TurnedAway reports whether an error says only that the request came at a bad time.
func TurnedAway(err error) bool {
	if err == nil {
		return false
	}
	kind := problem.Of(err).Kind
	return kind == problem.OverQuota || kind == problem.Overloaded
}

// ClaimListed is for whoever cuts a body into records, after each, with the count
// so far. A body of 20 kB can have records whose list takes 4 MB.
func ClaimListed(memory *inflight.Claim, records int) error {
	const atATime = 64
	if records%atATime != 0 {
		return nil
	}
	return memory.Take(atATime * listedCost)
}

// HeaderCount bounds the record headers that one body spells out, and claims
// their memory as they are read. A header can cost fifteen times its text.
type HeaderCount struct {
	Memory    *inflight.Claim
	BodyBytes int
	count     int
}

// Add counts one record's headers.
func (h *HeaderCount) Add(headers int) error {
	const bodyBytesEach = 40
	if headers == 0 {
		return nil
	}
	if h.count += headers; h.count > h.BodyBytes/bodyBytesEach {
		return problem.TooLarge.New("the records have more than %d headers together, one for each %d of limits.body_bytes; send fewer at a time",
			h.BodyBytes/bodyBytesEach, bodyBytesEach)
	}
	return h.Memory.Take(headers * HeaderCost)
}
