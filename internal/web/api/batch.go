package api

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract"
	"schemagate/internal/files/split"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

// readBatch reads {"records":[{"value":…},…]}. A field that it does not know is
// an error: a misspelt "key" would otherwise send the record to any partition.
func (l *recordList) readBatch(body []byte) error {
	walker, found := l.walk(body), false
	err := walker.Object("the body", func(name string) error {
		if name != "records" || found {
			return fmt.Errorf(`the body must be {"records":[{"value":…}]} and nothing else, but has %.40q`, name)
		}
		found = true
		return walker.Array("records", func() error { return l.readEntry(walker) })
	})
	if err != nil {
		return err
	}
	if !found {
		return errors.New(`the body must be {"records":[{"value":…}]}`)
	}
	return walker.End()
}

func (l *recordList) readEntry(walker *split.Walker) error {
	record, place := l.shared, split.RecordPlace(len(l.Records))
	seen := make([]string, 0, 6)
	err := walker.Object(place, func(name string) error {
		if slices.Contains(seen, name) {
			return fmt.Errorf("%s has %q twice", place, name)
		}
		seen = append(seen, name)
		switch name {
		case "headers":
			return readHeaders(walker, place, &record)
		case "value":
			value, err := walker.Record()
			record.Value = contract.Datum{Encoding: contract.JSON, Bytes: value}
			return err
		}
		value, err := walker.Value()
		if err != nil {
			return err
		}
		return setField(&record, place, name, value)
	})
	if err != nil {
		return err
	}
	if record.Value.Encoding == contract.Absent {
		return fmt.Errorf(`%s has no "value"`, place)
	}
	if err := l.Headers.Add(len(record.Headers) - len(l.shared.Headers)); err != nil {
		return err
	}
	return l.add(&record)
}

func setField(record *contract.Record, place, name string, value jsontext.Value) error {
	isNull := value.Kind() == 'n'
	switch name {
	case "key":
		if !isNull {
			record.Key = contract.Datum{Encoding: contract.JSON, Bytes: value}
		}
	case "record":
		if json.Unmarshal(value, &record.Name) != nil {
			return fmt.Errorf("%s.record must be a string, the record's full name", place)
		}
	case "partition":
		if json.Unmarshal(value, &record.Partition) != nil {
			return fmt.Errorf("%s.partition must be a whole number", place)
		}
	case "timestamp":
		if json.Unmarshal(value, &record.Time) != nil || !isNull && record.Time.Before(time.Unix(0, 0)) {
			return fmt.Errorf(`%s.timestamp must be RFC 3339 text such as "2026-01-31T12:00:00Z", from 1970 on`, place)
		}
	default:
		return fmt.Errorf(`%s has %.40q, but takes only value, key, headers, partition, timestamp and record; the event itself goes under "value"`, place, name)
	}
	return nil
}

func readHeaders(walker *split.Walker, place string, record *contract.Record) error {
	if walker.SkipNull() {
		return nil
	}
	return walker.Object(place+".headers", func(name string) error {
		if len(record.Headers) >= ingest.MaxHeaders {
			return problem.TooLarge.New("%s has more than %d headers", place, ingest.MaxHeaders)
		}
		value, err := walker.Value()
		if err != nil {
			return err
		}
		header := kafka.Header{Key: name}
		if value.Kind() != 'n' {
			if header.Value, err = jsontext.AppendUnquote([]byte{}, value); err != nil {
				return fmt.Errorf("header %.40q of %s must be a string or null", name, place)
			}
		}
		record.Headers = append(record.Headers, header)
		return nil
	})
}
