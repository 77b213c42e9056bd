package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync/atomic"

	"schemagate/internal/files/recordfile"
	"schemagate/internal/inspect/infer"
	"schemagate/validate"
)

// Sample is one record to infer a schema from.
type Sample struct {
	// JSON is not used after the next sample is asked for.
	JSON []byte
	// Where is the sample's place in messages, such as "orders.ndjson:17".
	Where string
	// Unreadable, if it is set, says why there is no JSON. The sample is then reported and left out.
	Unreadable string
}

// Infer prints a schema that takes the samples.
type Infer struct {
	Output
	Format validate.Format
	// Name is the title, or the full name of the Avro record.
	Name string
}

// maxLeftOutShown keeps a file of the wrong kind from filling the terminal.
const maxLeftOutShown = 10

// Run prints the schema as its result, and all else as notices. It reports whether there is a
// schema and every sample passes it. An error from samples ends the run, with no schema.
func (i Infer) Run(ctx context.Context, samples iter.Seq2[Sample, error]) (passed bool, err error) {
	inference, err := infer.New(i.Format, i.Name)
	if err != nil {
		return false, err
	}
	// A read from a terminal or a pipe cannot be interrupted, so the goroutine is abandoned when ctx ends.
	var leftOut int
	done := make(chan error, 1)
	go func() { done <- i.addAll(inference, samples, &leftOut) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = errInterrupted
	}
	if err != nil {
		return false, err
	}

	schema, notes, failure := inference.Schema()
	for _, note := range notes {
		printLine(i.Notices, "%s", note)
	}
	if leftOut > 0 {
		printLine(i.Notices, "Samples or files left out: %s.", number(leftOut))
	}
	if failure == nil {
		printLine(i.Notices, "Inferred from %s.", counted(inference.Samples(), "sample"))
		err = printLines(i.Results, string(schema))
	} else {
		printLine(i.Notices, "No schema: %s", failure)
	}
	return failure == nil && leftOut == 0, err
}

func (i Infer) addAll(inference *infer.Inference, samples iter.Seq2[Sample, error], leftOut *int) error {
	for sample, err := range samples {
		if err != nil {
			return err
		}
		refusal := &validate.Violation{Message: sample.Unreadable}
		if sample.Unreadable == "" {
			if refusal, err = inference.Add(sample.JSON, sample.Where); err != nil {
				return fmt.Errorf("%s: %w", Printable(sample.Where), err)
			}
		}
		if refusal == nil {
			continue
		}
		if *leftOut++; *leftOut <= maxLeftOutShown {
			v := clientViolations([]validate.Violation{*refusal})[0]
			// The line and column count from the start of the sample, and could be taken for those of a file.
			position := fmt.Sprintf("line %d, column %d", v.Line, v.Column)
			v.Message = strings.Replace(v.Message, position, position+" of the sample", 1)
			printLine(i.Notices, "%s: left out: %s", sample.Where, describe(v))
			printHint(i.Notices, "    ", v)
		}
	}
	return nil
}

// printLines prints indented JSON so that its keys cannot move a terminal's cursor.
func printLines(out io.Writer, text string) error {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

var errEnoughSamples = errors.New("no more samples are wanted")

// Samples returns the records of the files. Arrays are split unless they are to be kept, since there is no schema to ask.
func (in Input) Samples() iter.Seq2[Sample, error] {
	options := recordfile.Options{MaxRecordBytes: maxRecordBytes, SplitArrays: func() (bool, error) { return in.Arrays != ArraysKeep, nil }}
	return func(yield func(Sample, error) bool) {
		sources, err := in.sources()
		if err != nil {
			yield(Sample{}, err)
			return
		}
		for _, source := range sources {
			err := source.each(options, new(atomic.Int64), func(record recordfile.Record) error {
				sample := Sample{JSON: record.Text, Where: place{File: source.name, Line: record.Line}.String()}
				if record.Text == nil {
					sample.Unreadable = "the record is too large: it is " + counted(record.Size, "byte")
				}
				if !yield(sample, nil) {
					return errEnoughSamples
				}
				return nil
			})
			if broken, ok := fileViolation(source.name, err); ok {
				if !yield(Sample{Where: broken.place().String(), Unreadable: broken.Message}, nil) {
					return
				}
			} else if err != nil {
				if !errors.Is(err, errEnoughSamples) {
					yield(Sample{}, err)
				}
				return
			}
		}
	}
}
