// Package schemadir reads schema files, and finds the files that they refer to.
package schemadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"schemagate/validate"
)

// File is a schema file, with the files that it refers to. JSON Schema files may refer to each
// other in a cycle.
type File struct {
	// Path is within the Folder's file system.
	Path   string
	Format validate.Format
	Text   string
	Uses   []Use
}

// Use is a reference from one file to another.
type Use struct {
	// Name is the reference as the referring schema spells it.
	Name string
	File *File
}

// Folder reads schemas from a file system. It reads each file once and caches it, so make a
// new Folder to see changes.
type Folder struct {
	fsys  fs.FS
	top   string // the folder searched for Avro names and JSON Schema ids
	files map[string]*File
	// declared maps each Avro full name and JSON Schema $id to its file.
	declared map[declaration]string
}

// Open returns a Folder whose references must all lie inside fsys.
func Open(fsys fs.FS) *Folder { return &Folder{fsys: fsys, top: ".", files: map[string]*File{}} }

// LoadFile reads a schema from anywhere on disk. It looks for references in and below the
// file's folder. A reference that is a path may also start at any folder above.
func LoadFile(name string) (*File, error) {
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name one schema file in it", name)
	}
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	root := filepath.VolumeName(absolute) + string(filepath.Separator)
	within := filepath.ToSlash(strings.TrimPrefix(absolute, root))
	folder := Open(os.DirFS(root))
	folder.top = path.Dir(within)
	return folder.Load(within)
}

// Load reads one file and, in turn, all that it refers to.
func (f *Folder) Load(name string) (*File, error) {
	if file, ok := f.files[name]; ok {
		return file, nil
	}
	text, err := f.readText(name)
	if err != nil {
		return nil, err
	}
	file := &File{Path: name, Text: string(text)}
	if file.Format = formatOf(name); file.Format == "" {
		return nil, fmt.Errorf("%s: a schema file's name must end in .avsc (Avro), .json (JSON Schema) or .proto (Protobuf)", path.Base(name))
	}
	if file.Format == validate.JSONSchema && isAvroRecord(text) {
		return nil, fmt.Errorf("%s holds an Avro schema, so its name must end in .avsc", path.Base(name))
	}
	f.files[name] = file
	if err := f.loadUses(file); err != nil {
		delete(f.files, name)
		return nil, fmt.Errorf("%s: %w", path.Base(name), err)
	}
	return file, nil
}

// readText reads UTF-8, or UTF-16 with a byte order mark as PowerShell writes it.
func (f *Folder) readText(name string) ([]byte, error) {
	saved, err := fs.ReadFile(f.fsys, name)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

func (f *Folder) loadUses(file *File) error {
	names, err := validate.ReferenceNames(file.Format, file.Text)
	if err != nil {
		return err
	}
	for _, name := range names {
		// A reference that is not found is skipped. The compiler reports it, if the schema needs it.
		found, ok := f.locate(file, name)
		if !ok || found == file.Path && file.Format != validate.JSONSchema {
			continue
		}
		used, err := f.Load(found)
		if err != nil {
			return err
		}
		file.Uses = append(file.Uses, Use{Name: name, File: used})
	}
	return nil
}

// TopLevel lists the schema files that lie directly in the folder.
func (f *Folder) TopLevel() ([]string, error) {
	entries, err := fs.ReadDir(f.fsys, f.top)
	var names []string
	for _, entry := range entries {
		if isSchemaFile(entry) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Subject names the subject under which a file of a folder is registered. A file at the top is
// named <subject>.<extension>. A file in a subfolder has its whole path as its subject, which
// is how Confluent's serializers name imported files.
func Subject(name string) string {
	if path.Dir(name) != "." {
		return name
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// Source returns the file ready to compile.
func (file *File) Source() (validate.Source, error) {
	source := validate.Source{Format: file.Format, Text: file.Text}
	visited, named := map[*File]bool{file: true}, map[string]*File{}
	var add func(*File) error
	add = func(user *File) error {
		for _, use := range user.Uses {
			if !visited[use.File] {
				visited[use.File] = true
				if err := add(use.File); err != nil {
					return err
				}
			}
			switch earlier := named[use.Name]; {
			case earlier == nil:
				named[use.Name] = use.File
				source.References = append(source.References, validate.Reference{Name: use.Name, Text: use.File.Text})
			case earlier.Text != use.File.Text:
				return fmt.Errorf("the reference %q means both %s and %s; a registry can hold only one schema by that name, so rename one",
					use.Name, earlier.Path, use.File.Path)
			}
		}
		return nil
	}
	err := add(file)
	return source, err
}

func formatOf(name string) validate.Format {
	switch strings.ToLower(path.Ext(name)) {
	case ".avsc":
		return validate.Avro
	case ".json":
		return validate.JSONSchema
	case ".proto":
		return validate.Protobuf
	}
	return ""
}

func isAvroRecord(text []byte) bool {
	var top struct{ Type string }
	return json.Unmarshal(text, &top) == nil && top.Type == "record"
}

// isSchemaFile leaves out hidden files, among which editors keep their drafts.
func isSchemaFile(entry fs.DirEntry) bool {
	return !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && formatOf(entry.Name()) != ""
}

// Walk calls visit for the schema files in and below the folder, the highest first. It stops
// after mostEntries entries, because the folder may be a whole home directory.
func (f *Folder) Walk(visit func(name string, entry fs.DirEntry)) {
	const mostEntries = 20_000
	pending, seen := []string{f.top}, 0
	for ; len(pending) > 0 && seen < mostEntries; pending = pending[1:] {
		entries, _ := fs.ReadDir(f.fsys, pending[0]) // a folder that cannot be read holds nothing of use
		seen += len(entries)
		for _, entry := range entries {
			name := path.Join(pending[0], entry.Name())
			if isSchemaFile(entry) {
				visit(name, entry)
			} else if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				pending = append(pending, name)
			}
		}
	}
}
