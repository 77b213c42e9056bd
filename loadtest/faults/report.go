package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// examplesPerBreach bounds the findings that are printed in full.
const examplesPerBreach = 5

// report prints a run as it goes.
type report struct {
	out    io.Writer
	began  time.Time
	faults int
}

func newReport(out io.Writer) *report { return &report{out: out, began: time.Now()} }

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *report) begin(o options) {
	r.printf("Seed %d: %d brokers, %d gateways, %d producers, %d topics, a delivery timeout of %v.\n\n",
		o.seed, brokerCount, replicaCount, len(producers), o.topics, o.deliveryTimeout)
	r.printf("%5s %9s %7s %7s %9s %8s  %s\n", "at", "accepted", "failed", "unknown", "no answer", "slowest", "faults")
}

// step prints what producers saw from the start of some faults until recovery.
func (r *report) step(s step, harm []int64, seen tally) {
	r.faults += len(s)
	var notes []string
	for i, one := range s {
		notes = append(notes, fmt.Sprintf("%s (%d %s)", one.name, harm[i], one.evidence))
	}
	if len(s) == 0 {
		notes = append(notes, "none")
	}
	for _, problem := range slices.Sorted(maps.Keys(seen.errors)) {
		notes = append(notes, fmt.Sprintf("  %d replies of %s", seen.errors[problem], problem))
	}
	columns := fmt.Sprintf("%4.0fs %9d %7d %7d %9d %7.1fs  ", time.Since(r.began).Seconds(),
		seen.records[accepted], seen.records[failed], seen.records[unknown], seen.records[noAnswer], seen.slowest.Seconds())
	r.printf("%s%s\n", columns, strings.Join(notes, "\n"+strings.Repeat(" ", len(columns))))
}

func (r *report) load(l *load) {
	var lostAcks int64
	for i := range replicaCount {
		lostAcks += l.fleet.replicas[i].kafka.LostAcks.Load()
	}
	requests := 0
	for _, request := range l.ledger.requests {
		if request.habits.shape != native {
			requests++
		}
	}
	var answers []string
	for o := range outcomeCount {
		answers = append(answers, fmt.Sprint(l.ledger.count(o), " ", o))
	}
	r.printf("\n%d faults, with recovery after each step. %d of Kafka's acknowledgements were dropped.\n", r.faults, lostAcks)
	r.printf("%d records acknowledged, in %d requests and %.0f s.\n", l.acknowledged.Load(), requests, time.Since(r.began).Seconds())
	r.printf("Answers: %s.\n", strings.Join(answers, ", "))
	told := l.ledger.native.records
	r.printf("\nBesides, %d native producers had %d valid and %d invalid records reported as delivered, and %d valid and %d invalid as failed. They had:\n",
		len(l.natives), told[accepted], told[deadLettered], told[unknown], told[rejected])
	for h, count := range l.nativeHarm() {
		r.printf("%7d  %s\n", count, nativeHarmNames[h])
	}
	for _, p := range l.natives {
		for _, text := range slices.Sorted(maps.Keys(p.failures)) {
			r.printf("Producer %d failed %d records with: %s\n", p.lastID/idsPerProducer, p.failures[text], text)
		}
	}
	r.printf("\n")
}

func (r *report) audit(a audit) {
	r.printf("Read back: %d records and %d dead letters, of which %d are producers' own resends.\n", a.records, a.deadLetters, a.resent)
	r.printf("Stored after all: %d of %d unknown, %d of %d with no answer.\n",
		a.doubtfulStored[unknown], a.doubtful[unknown], a.doubtfulStored[noAnswer], a.doubtful[noAnswer])
	r.printf("Of native producers: %d failed records stored after all, and %d copies from resends without idempotence.\n\n", a.nativeFailedStored, a.nativeResent)
	var found [breachCount][]finding
	for _, f := range a.findings {
		found[f.breach] = append(found[f.breach], f)
	}
	for b := range breachCount {
		r.printf("%7d  %s\n", len(found[b]), b)
		for _, f := range found[b][:min(len(found[b]), examplesPerBreach)] {
			r.printf("           record %d: %s\n", f.event, f.detail)
		}
	}
}

func (r *report) passed() {
	r.printf("\nOne of each was then planted, and %d more for native producers, and the checker found those %d and no others.\nPassed, after %.0f s.\n",
		len(nativePlants), int(breachCount)+len(nativePlants), time.Since(r.began).Seconds())
}
