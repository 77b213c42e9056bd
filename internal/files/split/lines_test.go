package split

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/files/recordfile"
)

func bodyRecords(text string) (records []string) {
	for piece := range Lines([]byte(text)) {
		records = append(records, string(piece.Text))
	}
	return records
}

func fileRecords(text string) (records []string) {
	reader := recordfile.NewReader(strings.NewReader(text), recordfile.Options{MaxRecordBytes: len(text)})
	for record, err := reader.Next(); err == nil; record, err = reader.Next() {
		records = append(records, string(record.Text))
	}
	return records
}

func layouts(compact string) []string {
	var flat, indented bytes.Buffer
	_ = json.Indent(&flat, []byte(compact), "", "")
	_ = json.Indent(&indented, []byte(compact), "", "  ")
	return []string{compact, flat.String(), strings.ReplaceAll(indented.String(), "\n", "\r\n")}
}

func TestARecordCutAnywhereKeepsItsNeighbours(t *testing.T) {
	for _, good := range layouts(`{"good":[{"n":1},{"n":2}]}`) {
		for _, whole := range layouts(`{"id":"a\"b","items":[{"n":1},[2],{"n":3}],"more":{"x":null}}`) {
			for cut := 1; cut < len(whole); cut++ {
				broken := whole[:cut] + "\n"
				for _, text := range []string{good + "\n" + broken + good, broken + good + "\n" + good, broken + broken + good + "\n" + good} {
					for _, records := range [][]string{bodyRecords(text), fileRecords(text)} {
						if intact := slices.DeleteFunc(slices.Clone(records), func(r string) bool { return r != good }); len(intact) != 2 {
							t.Fatalf("%q was cut into %q", text, records)
						}
					}
				}
			}
		}
	}
}

func TestPrettyRecordsJoinedWithoutALineBreak(t *testing.T) {
	const record = "{\n  \"a\": 1\n}"
	if got := bodyRecords(record + record); !slices.Equal(got, []string{record, record}) {
		t.Errorf("got %q", got)
	}
}
