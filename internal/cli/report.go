package cli

import (
	"bufio"
	"io"
	"strings"

	"schemagate/client"
)

// sendReport is what gateway send prints at its end.
type sendReport struct {
	Topic  string `json:"topic"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Records counts those that got a verdict, or may have been written.
	Records int                   `json:"records"`
	Counts  map[client.Status]int `json:"counts"`
	faultGroups
	FileFaults []fault      `json:"file_faults,omitempty"`
	Rejects    *rejectsNote `json:"rejects,omitempty"`
	Stopped    *stop        `json:"stopped,omitempty"`

	reached stop
	// heldUpBy is the refusal of a topic that is ordered, or halts.
	heldUpBy error
}

type rejectsNote struct {
	File    string `json:"file"`
	Records int    `json:"records"`
	LeftOut int    `json:"left_out,omitempty"`
}

func newSendReport(s Send) *sendReport {
	return &sendReport{
		Topic: s.Topic, DryRun: s.Options.DryRun, Counts: map[client.Status]int{}, reached: stop{Done: s.Skip},
		faultGroups: faultGroups{Groups: []*faultGroup{}, byKind: map[faultKind]*faultGroup{}},
	}
}

func (r *sendReport) add(it *item) {
	if it.fileFault != nil {
		r.FileFaults = append(r.FileFaults, *it.fileFault)
		return
	}
	if !it.settled() && it.result.Status != client.Unknown {
		return
	}
	r.Records++
	r.Counts[it.result.Status]++
	r.reached.add(it)
	for _, fault := range locateAll(it.file, it.Record, it.result) {
		r.faultGroups.add(it.number, fault)
	}
}

func (r *sendReport) finish(failure error, rejects *rejectsFile) {
	r.sort()
	if failure != nil {
		r.Stopped, r.reached.Reason = &r.reached, failure.Error()
	}
	if isProblem(failure, client.ProblemInvalidRecords) {
		r.heldUpBy = failure
	}
	if rejects != nil && rejects.emptied {
		r.Rejects = &rejectsNote{rejects.file.Name(), rejects.records, rejects.leftOut}
	}
}

func (r *sendReport) passed() bool {
	return r.Stopped == nil && len(r.FileFaults) == 0 && r.Counts[client.Accepted]+r.Counts[client.Valid] == r.Records
}

var statusWords = map[client.Status]string{
	client.Accepted: "written", client.Valid: "valid", client.Rejected: "rejected", client.DeadLettered: "dead-lettered",
	client.Dropped: "dropped", statusTooLarge: "too large", client.Unknown: "perhaps written",
}

func (r *sendReport) print(output Output) error {
	if output.JSON {
		return printJSON(output.Results, r)
	}
	out := bufio.NewWriter(output.Results)
	r.faultGroups.print(out)
	for _, fault := range r.FileFaults {
		printLine(out, "%s: %s", fault.place(), fault.Message)
	}
	if r.Records > 0 {
		r.printCounts(out)
		r.printRejects(out)
	}
	if r.heldUpBy != nil {
		printLine(out, "The topic takes nothing past an invalid record: %v.", r.heldUpBy)
	}
	if r.Stopped != nil {
		r.Stopped.print(out, r.DryRun)
	}
	return out.Flush()
}

func (r *sendReport) printCounts(out io.Writer) {
	var counts []string
	for _, status := range []client.Status{client.Accepted, client.Valid, client.Rejected, client.DeadLettered, client.Dropped, statusTooLarge, client.Unknown} {
		if r.Counts[status] > 0 {
			counts = append(counts, number(r.Counts[status])+" "+statusWords[status])
		}
	}
	note := ""
	if r.DryRun {
		note = " (a dry run: nothing was written)"
	}
	printLine(out, "%s for %s: %s%s", counted(r.Records, "record"), r.Topic, strings.Join(counts, ", "), note)
}

func (r *sendReport) printRejects(out io.Writer) {
	if r.Rejects == nil {
		return
	}
	if r.Rejects.Records > 0 {
		printLine(out, "%s has the %s to fix.", r.Rejects.File, counted(r.Rejects.Records, "record"))
	}
	if r.Rejects.LeftOut > 0 {
		printLine(out, "%s lacks %s of over %d MiB.", r.Rejects.File, counted(r.Rejects.LeftOut, "record"), holdBytes>>20)
	}
	if r.Counts[client.DeadLettered] > 0 {
		printLine(out, "Dead-lettered records are on the dead-letter topic, not in %s.", r.Rejects.File)
	}
}
