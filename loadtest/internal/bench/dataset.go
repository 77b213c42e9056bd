package bench

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"schemagate/internal/files/recordfile"
	"schemagate/internal/files/schemadir"
	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// Dataset is records, and the schemas that they may be checked against.
type Dataset struct {
	records [][]byte
	schemas map[Server]*schemadir.File
}

var gatewayFor = map[validate.Format]Server{validate.JSONSchema: gatewayJSON, validate.Avro: gatewayAvro, validate.Protobuf: gatewayProtobuf}

func orders(records [][]byte) Dataset {
	return Dataset{records: records, schemas: map[Server]*schemadir.File{
		gatewayJSON:     {Format: validate.JSONSchema, Text: workload.JSONSchema},
		gatewayAvro:     {Format: validate.Avro, Text: workload.Avro},
		gatewayProtobuf: {Format: validate.Protobuf, Text: workload.Protobuf},
	}}
}

// datasetBytes bounds the records of a Dataset, which are all held in memory.
const datasetBytes = 64 << 20

// LoadDataset reads files as gateway send does. The schema may be "" for a gateway that has its own.
func LoadDataset(schemaFile string, recordFiles []string, splitArrays bool) (Dataset, error) {
	var data Dataset
	if schemaFile != "" {
		schema, err := schemadir.LoadFile(schemaFile)
		if err != nil {
			return data, err
		}
		data.schemas = map[Server]*schemadir.File{gatewayFor[schema.Format]: schema}
	}
	for _, name := range recordFiles {
		if err := data.read(name, splitArrays); err != nil {
			return data, err
		}
	}
	return data, nil
}

func (d *Dataset) read(name string, splitArrays bool) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := recordfile.NewReader(file, recordfile.Options{MaxRecordBytes: datasetBytes, SplitArrays: func() (bool, error) { return splitArrays, nil }})
	for size := 0; ; {
		record, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && size == 0:
			return fmt.Errorf("%s holds no records", name)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		}
		if size += record.Size; size > datasetBytes {
			return fmt.Errorf("%s holds over %d MiB of records; a sample is enough, since they are sent round and round", name, datasetBytes>>20)
		}
		d.records = append(d.records, record.OneLine())
	}
}

// corpusSet is a schema in the corpus, and a pattern for the files of its events.
type corpusSet struct{ schema, records string }

func (s corpusSet) load(corpus string) (Dataset, error) {
	names, _ := fs.Glob(os.DirFS(corpus), s.records) // the pattern is well formed
	if len(names) == 0 {
		return Dataset{}, fmt.Errorf("%s has no %s (name the corpus with --corpus)", corpus, s.records)
	}
	for i, name := range names {
		names[i] = filepath.Join(corpus, name)
	}
	return LoadDataset(filepath.Join(corpus, s.schema), names, true)
}
