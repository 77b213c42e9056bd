package recordfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func readAll(input io.Reader, hold int, split bool) ([]Record, error) {
	reader := NewReader(input, Options{MaxRecordBytes: hold, SplitArrays: func() (bool, error) { return split, nil }})
	var records []Record
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return records, err
		}
		records = append(records, record)
	}
}

// outline gives each record as "line:text", and an array's fault as "line:column!".
func outline(records []Record, err error) (lines []string) {
	for _, record := range records {
		lines = append(lines, fmt.Sprintf("%d:%s", record.Line, record.Text))
	}
	if broken, ok := errors.AsType[*ArrayError](err); ok {
		lines = append(lines, fmt.Sprintf("%d:%d!", broken.Line, broken.Column))
	}
	return lines
}

func TestFileForms(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"é\":1}\r\n{}\r\n")
	for name, test := range map[string]struct {
		input string
		want  []string
	}{
		"blank":                 {"\uFEFF \r\n\n", nil},
		"BOM, CRLF and gaps":    {"\uFEFF{\"a\":1}\r\n\r\n  {}  \r\n\uFEFF7", []string{`1:{"a":1}`, "3:{}", "4:7"}},
		"UTF-16":                {utf16, []string{`1:{"é":1}`, "2:{}"}},
		"pretty":                {"{\n  \"a\": \"}\\\"\"\n}\n{\n}", []string{"1:{\n  \"a\": \"}\\\"\"\n}", "4:{\n}"}},
		"pretty, no indent":     {"{\n\"a\": [\n{}\n]\n}\n{}", []string{"1:{\n\"a\": [\n{}\n]\n}", "6:{}"}},
		"comma first":           {"{ \"a\": 1\n, \"b\": 2\n}", []string{"1:{ \"a\": 1\n, \"b\": 2\n}"}},
		"joined":                {`{"a":1}{"b":2} {}`, []string{`1:{"a":1}`, `1:{"b":2}`, "1:{}"}},
		"array":                 {`[{"a":[1]},"x,]",-2,null,[3]]`, []string{`1:{"a":[1]}`, `1:"x,]"`, "1:-2", "1:null", "1:[3]"}},
		"arrays, pretty":        {"[\n {\n }\n]\n[]\n[1]", []string{"2:{\n }", "6:1"}},
		"array among objects":   {"{}\n[]\n{}", []string{"1:{}", "2:[]", "3:{}"}},
		"log line first":        {"[INFO] up\n{}", []string{"1:[INFO] up", "2:{}"}},
		"dated log line first":  {"[2026-01-01] up\n{}", []string{"1:[2026-01-01] up", "2:{}"}},
		"text after a value":    {"{},\n{} x\n{}", []string{"1:{},", "2:{} x", "3:{}"}},
		"cut line, indented":    {"  {\"a\":\n  {}\n  {}", []string{`1:{"a":`, "2:{}", "3:{}"}},
		"cut line, then text":   {"{\"a\":1,\nnope\n{}", []string{`1:{"a":1,`, "2:nope", "3:{}"}},
		"pretty, cut short":     {"{\n  \"a\": 1,\n{\n  \"b\": 2\n}", []string{"1:{\n  \"a\": 1,", "3:{\n  \"b\": 2\n}"}},
		"pretty, lost quote":    {"{\n  \"a: [\n    {}\n  ]\n}\n{}", []string{"1:{\n  \"a: [\n    {}\n  ]\n}", "6:{}"}},
		"no indent, broken":     {"{\n\"a\": [\n{\n\"b\": x\n}\n]\n}\n{}", []string{"1:{\n\"a\": [\n{\n\"b\": x\n}\n]\n}", "8:{}"}},
		"slip in an element":    {"[{\"a\":1,},\n{}]", []string{`1:{"a":1,}`, "2:{}"}},
		"pretty element's slip": {"[{\n \"a\":1\n \"b\":2\n},\n{}]", []string{"3:2!"}},
		"array cut short":       {"[{},\n{\"a\":", []string{"1:{}", "2:6!"}},
		"array lacks a comma":   {"[{}\n {}]", []string{"1:{}", "2:2!"}},
		"array's last comma":    {"[{},\n]", []string{"1:{}", "1:4!"}},
		"element lost a [":      {`[{"a":{"x":1},{"x":2}],"b":1}]`, []string{"1:15!"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, input := range []io.Reader{strings.NewReader(test.input), iotest.OneByteReader(strings.NewReader(test.input))} {
				if got := outline(readAll(input, 1000, true)); !slices.Equal(got, test.want) {
					t.Errorf("got %q\nwant %q", got, test.want)
				}
			}
		})
	}
}

func TestALineCutAnywhereKeepsItsNeighbours(t *testing.T) {
	const whole = `{"id":"a\"b","items":[{"n":1},[2]],"more":{"x":null}}`
	for cut := 1; cut < len(whole); cut++ {
		for _, broken := range []string{whole[:cut], whole[cut:]} {
			for after := 1; after <= 2; after++ {
				records, err := readAll(strings.NewReader(whole+"\n"+broken+strings.Repeat("\n"+whole, after)), 1000, true)
				intact := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return string(r.Text) != whole })
				if err != nil || len(intact) != 1+after || len(records) != 2+after {
					t.Errorf("around %s: %q", broken, outline(records, err))
				}
			}
		}
	}
}

func TestArraysKeptWhole(t *testing.T) {
	got := outline(readAll(strings.NewReader("[1,2]\n[\n[3]\n[\n  4\n]"), 1000, false))
	if want := []string{"1:[1,2]", "2:[", "3:[3]", "4:[\n  4\n]"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnOversizedRecordIsPassedOverInBoundedMemory(t *testing.T) {
	big := `{"a":"` + strings.Repeat("x", 2<<20) + `"}`
	for _, input := range []string{"{}\n" + big + "\n{}", "[{},\n" + big + ",\n{}]", "{}\n" + big[:len(big)-2] + "xx\n{}"} {
		reader := NewReader(strings.NewReader(input), Options{MaxRecordBytes: 100, SplitArrays: func() (bool, error) { return true, nil }})
		for i, size := range []int{2, len(big), 2} {
			record, err := reader.Next()
			if err != nil || record.Size != size || record.Line != i+1 || (record.Text == nil) != (size > 100) {
				t.Fatalf("record %d: line %d, size %d, %v", i, record.Line, record.Size, err)
			}
		}
		if cap(reader.buffer) > 512<<10 {
			t.Errorf("the buffer grew to %d bytes", cap(reader.buffer))
		}
	}
}

func TestUnclosedBracketsAreNotReadOverAndOver(t *testing.T) {
	for _, input := range []string{strings.Repeat("[\n", 50_000), strings.Repeat("[\n [\n", 120) + strings.Repeat("1,\n", 50_000)} {
		text := NewText([]byte(input))
		for start := 0; start < len(input); {
			start = text.End(start, 0) + 1
		}
		if text.reader.reread > 10*len(input) {
			t.Errorf("%d bytes were read again, of %d", text.reader.reread, len(input))
		}
	}
}

func TestAFailedReadIsNotTheEnd(t *testing.T) {
	failure := errors.New("disk fault")
	records, err := readAll(io.MultiReader(strings.NewReader("123\n45"), iotest.ErrReader(failure)), 1000, true)
	if !errors.Is(err, failure) || len(records) != 1 {
		t.Errorf("got %q, %v", outline(records, nil), err)
	}
}

func TestPlacesInARecord(t *testing.T) {
	record := Record{Position: Position{10, 3}, Text: []byte("{\n \"a/b\": [\n  1,\n  {\n   \"c\": 2\n  }\n ]\n}")}
	for pointer, want := range map[string]int{"": 10, "/a~1b/0": 12, "/a~1b/1/c": 14, "/a~1b/1/missing": 13, "/missing": 10} {
		if got := record.LineOf(pointer); got != want {
			t.Errorf("%q is on line %d, want %d", pointer, got, want)
		}
	}
	if first, later := record.InFile(Position{1, 5}), record.InFile(Position{2, 5}); first != (Position{10, 7}) || later != (Position{11, 5}) {
		t.Errorf("got %v and %v", first, later)
	}
}
