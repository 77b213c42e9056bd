package main

import "fmt"

// breach is a way to break the gateway's promises.
type breach int

const (
	lost breach = iota
	deadLetterLost
	altered
	duplicated
	reordered
	failedButStored
	invalidStored
	validRefused
	stray
	wrongReply
	breachCount
)

var breachNames = [breachCount]string{
	lost:            "acknowledged, and not at its offset",
	deadLetterLost:  "acknowledged dead letter missing",
	altered:         "stored with other content",
	duplicated:      "stored twice by the gateway",
	reordered:       "out of its key's order",
	failedButStored: "answered as not written, yet stored",
	invalidStored:   "invalid, and on a topic",
	validRefused:    "valid, and dead-lettered or rejected",
	stray:           "stored, and never sent",
	wrongReply:      "reply against the contract",
}

func (b breach) String() string { return breachNames[b] }

// finding is one breach. Its event is 0 if the record cannot be identified.
type finding struct {
	breach breach
	event  eventID
	detail string
}

func (f finding) String() string {
	return fmt.Sprintf("record %d: %s: %s", f.event, f.breach, f.detail)
}

// audit is what the checker makes of the ledger and the topics.
type audit struct {
	findings []finding
	// records and deadLetters count what was read.
	records, deadLetters int
	// doubtful counts records whose request ended unknown or with no answer, and
	// doubtfulStored those of them that were written.
	doubtful, doubtfulStored [outcomeCount]int
	// resent counts the second and later copies that producers' own resends made.
	resent int
	// nativeFailedStored counts records that a native client failed, and that were written.
	// nativeResent counts the copies that its resends made, without idempotence.
	nativeFailedStored, nativeResent int
}

func (a *audit) report(b breach, id eventID, format string, args ...any) {
	a.findings = append(a.findings, finding{b, id, fmt.Sprintf(format, args...)})
}
