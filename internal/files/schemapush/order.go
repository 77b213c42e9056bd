// Package schemapush puts a folder of schema files in the order in which a
// registry can take them, and registers them with any Confluent-compatible one.
package schemapush

import (
	"fmt"
	"io/fs"

	"schemagate/internal/files/schemadir"
	"schemagate/validate"
)

// Entry is one file of a folder, to be registered under Subject.
type Entry struct {
	Path, Subject string
	// Source has the texts of all the files that this one refers to, directly or not.
	Source validate.Source
	Uses   []Use
	// Err says why no registry could take the file. An error in a file that this one refers to
	// sets it only if this file cannot be read as a result.
	Err error
}

// Use is a reference to an entry that comes earlier.
type Use struct {
	// Name is the reference as the schema spells it.
	Name  string
	Entry *Entry
}

// Order lists the files at the top of a folder and those that they refer to,
// each once and after all that it refers to.
func Order(files fs.FS) ([]*Entry, error) {
	folder := schemadir.Open(files)
	names, err := folder.TopLevel()
	if err != nil {
		return nil, err
	}
	o := ordering{placed: map[*schemadir.File]*Entry{}, open: map[*schemadir.File]bool{}, fileOf: map[string]string{}}
	for _, name := range names {
		if file, err := folder.Load(name); err != nil {
			o.entries = append(o.entries, &Entry{Path: name, Subject: schemadir.Subject(name), Err: err})
		} else {
			o.place(file)
		}
	}
	return o.entries, nil
}

type ordering struct {
	entries []*Entry
	placed  map[*schemadir.File]*Entry
	open    map[*schemadir.File]bool // files whose references are being placed
	fileOf  map[string]string        // by subject
}

func (o *ordering) place(file *schemadir.File) *Entry {
	if entry := o.placed[file]; entry != nil {
		return entry
	}
	entry := &Entry{Path: file.Path, Subject: schemadir.Subject(file.Path)}
	entry.Source, entry.Err = file.Source()
	o.open[file] = true
	for _, use := range file.Uses {
		switch {
		case use.File == file:
		case o.open[use.File]:
			entry.Err = fmt.Errorf("it refers to %s, which leads back to it; a registry cannot hold a circle of references", use.File.Path)
		default:
			entry.Uses = append(entry.Uses, Use{Name: use.Name, Entry: o.place(use.File)})
		}
	}
	delete(o.open, file)
	if other, taken := o.fileOf[entry.Subject]; taken {
		entry.Err = fmt.Errorf("%s is the file of subject %s already", other, entry.Subject)
	} else {
		o.fileOf[entry.Subject] = file.Path
	}
	o.placed[file], o.entries = entry, append(o.entries, entry)
	return entry
}
