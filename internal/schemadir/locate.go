package schemadir

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"schemagate/validate"
)

// declaration is a name by which a schema file can be referred to.
type declaration struct {
	format validate.Format
	name   string
}

// locate finds the file that a reference means. Nothing is ever fetched: a URL
// is matched with the files' ids, and then with their names.
func (f *Folder) locate(user *File, name string) (string, bool) {
	switch user.Format {
	case validate.Protobuf:
		// An import path starts at a root, which is the importing file's folder or one above.
		if found, ok := f.underAnyRoot(path.Dir(user.Path), name); ok {
			return found, true
		}
		return f.underAnyRoot(f.top, name)
	case validate.JSONSchema:
		target, err := url.Parse(name)
		if err != nil {
			return "", false
		}
		if !target.IsAbs() {
			if found, ok := f.underAnyRoot(path.Dir(user.Path), target.Path); ok {
				return found, true
			}
		}
		if found, ok := f.declaring(declaration{user.Format, name}); ok {
			return found, true
		}
		beside := path.Join(path.Dir(user.Path), path.Base(target.Path))
		return beside, beside != user.Path && f.exists(beside)
	default:
		return f.declaring(declaration{user.Format, name})
	}
}

func (f *Folder) underAnyRoot(folder, relative string) (string, bool) {
	for ; ; folder = path.Dir(folder) {
		if candidate := path.Join(folder, relative); f.exists(candidate) {
			return candidate, true
		}
		if folder == "." {
			return "", false
		}
	}
}

func (f *Folder) exists(name string) bool {
	info, err := fs.Stat(f.fsys, name)
	return err == nil && !info.IsDir()
}

// declaring returns the file nearest the top that declares a name.
func (f *Folder) declaring(wanted declaration) (string, bool) {
	if f.declared == nil {
		f.declared = map[declaration]string{}
		f.Walk(func(name string, _ fs.DirEntry) {
			if declared, ok := f.declaredBy(name); ok && f.declared[declared] == "" {
				f.declared[declared] = name
			}
		})
	}
	found, ok := f.declared[wanted]
	return found, ok
}

func (f *Folder) declaredBy(name string) (declaration, bool) {
	format := formatOf(name)
	text, err := fs.ReadFile(f.fsys, name)
	var top struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		ID        string `json:"$id"`
		Draft4ID  string `json:"id"`
	}
	if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\uFEFF")), &top) != nil {
		return declaration{}, false
	}
	declared := top.Name
	if format == validate.JSONSchema {
		declared = strings.TrimSuffix(cmp.Or(top.ID, top.Draft4ID), "#")
	} else if top.Namespace != "" && !strings.Contains(top.Name, ".") {
		declared = top.Namespace + "." + top.Name
	}
	return declaration{format, declared}, declared != ""
}
