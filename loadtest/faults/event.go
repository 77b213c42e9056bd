package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// eventID is a record's identity: its producer's number, then nine digits that count up.
type eventID int64

const (
	idsPerProducer      = 1_000_000_000
	accountsPerProducer = 16
	flawedOneIn         = 40
	// An idempotent native producer loses all that it holds for a partition to one invalid record.
	rarelyFlawedOneIn = 400
)

var currencies = []string{"EUR", "GBP", "USD"}

// event is a record's content.
type event struct {
	ID eventID `json:"id"`
	// Account is the key. No two producers share one.
	Account  string `json:"account"`
	Quantity int64  `json:"quantity"`
	Currency string `json:"currency"`
	Note     string `json:"note"`
}

// valid is the suite's own reading of the schemas and the rule.
func (e event) valid() bool { return e.Quantity > 0 && slices.Contains(currencies, e.Currency) }

// flaw is what makes a record invalid, in all three formats.
type flaw int

const (
	noFlaw flaw = iota
	wrongType
	unknownSymbol
	unknownField
	missingField
	brokenRule
	cutShort
	flawCount
)

// seed decides every record's content from its id, so the ledger keeps only ids.
type seed uint64

// event returns a record's content, and the flaw with which it is sent.
func (s seed) event(id eventID) (event, flaw) {
	random := rand.New(rand.NewPCG(uint64(s), uint64(id)))
	e := event{
		ID:       id,
		Account:  strconv.Itoa(int(id/idsPerProducer)) + "-" + strconv.Itoa(random.IntN(accountsPerProducer)),
		Quantity: 1 + random.Int64N(1000),
		Currency: currencies[random.IntN(len(currencies))],
		Note:     strings.Repeat(strconv.FormatUint(random.Uint64(), 36), random.IntN(8)),
	}
	h, oneIn := habitsOf(id), flawedOneIn
	if h.shape == native && h.idempotent {
		oneIn = rarelyFlawedOneIn
	}
	if random.IntN(oneIn) > 0 {
		return e, noFlaw
	}
	f := 1 + flaw(random.IntN(int(flawCount)-1))
	if f == cutShort && h.shape == envelope {
		f = missingField // A record cut short would spoil the whole request.
	}
	return e, f
}

func habitsOf(id eventID) *habits {
	if number := int(id / idsPerProducer); number >= 0 && number < len(producers) {
		return &producers[number]
	}
	return &planterHabits
}

// idPrefix starts every record as sent over HTTP, so that a dead letter is known by it even when it is not JSON.
const idPrefix = `{"id":`

// text returns a record as its producer sends it.
func (e event) text(f flaw) []byte {
	quantity, currency := `"quantity":`+strconv.FormatInt(e.Quantity, 10)+",", e.Currency
	switch f {
	case wrongType:
		quantity = `"quantity":"many",`
	case unknownSymbol:
		currency = "XXX"
	case unknownField:
		quantity += `"colour":"red",`
	case missingField:
		quantity = ""
	case brokenRule:
		quantity = `"quantity":-1,`
	}
	text := fmt.Appendf(nil, idPrefix+`%d,"account":"%s",%s"currency":"%s","note":"%s"}`, e.ID, e.Account, quantity, currency, e.Note)
	if f == cutShort {
		return text[:len(text)-2]
	}
	return text
}
