package schemadir

import (
	"io/fs"
	"net/url"
	"path"

	"schemagate/validate"
)

// locate finds the file that a reference means. It never fetches a URL. It compares the URL
// with the files' ids, and then with their names.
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
		if found, ok := f.fileDeclaring(declaration{user.Format, name}); ok {
			return found, true
		}
		beside := path.Join(path.Dir(user.Path), path.Base(target.Path))
		return beside, beside != user.Path && f.exists(beside)
	default:
		return f.fileDeclaring(declaration{user.Format, name})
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
