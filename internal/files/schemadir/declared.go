package schemadir

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"strings"

	"schemagate/validate"
)

// declaration is a name by which a schema file can be referred to.
type declaration struct {
	format validate.Format
	name   string
}

// fileDeclaring returns the file that declares a name. It prefers a file whose top-level
// schema has the name to one that declares it further in. Among those, it takes the one in the
// highest folder.
func (f *Folder) fileDeclaring(wanted declaration) (string, bool) {
	if f.declared == nil {
		f.declared = map[declaration]string{}
		among := map[declaration]string{}
		f.Walk(func(file string, _ fs.DirEntry) {
			own, others := f.declaredBy(file)
			if key := (declaration{formatOf(file), own}); own != "" {
				f.declared[key] = cmp.Or(f.declared[key], file)
			}
			for _, name := range others {
				key := declaration{validate.Avro, name}
				among[key] = cmp.Or(among[key], file)
			}
		})
		for key, file := range among {
			f.declared[key] = cmp.Or(f.declared[key], file)
		}
	}
	found, ok := f.declared[wanted]
	return found, ok
}

func (f *Folder) declaredBy(file string) (own string, others []string) {
	var schema any
	if text, err := f.readText(file); err != nil || json.Unmarshal(text, &schema) != nil {
		return "", nil
	}
	top, _ := schema.(map[string]any)
	if formatOf(file) == validate.JSONSchema {
		return strings.TrimSuffix(cmp.Or(stringAt(top, "$id"), stringAt(top, "id")), "#"), nil
	}
	names := avroNames(schema, "")
	if stringAt(top, "name") != "" && len(names) > 0 {
		return names[0], names[1:]
	}
	return "", names
}

// avroNames lists the full names that a schema declares, outermost first.
func avroNames(schema any, namespace string) (names []string) {
	switch schema := schema.(type) {
	case []any:
		for _, branch := range schema {
			names = append(names, avroNames(branch, namespace)...)
		}
	case map[string]any:
		if name := stringAt(schema, "name"); name != "" {
			if given, ok := schema["namespace"].(string); ok {
				namespace = given
			}
			if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
				namespace, name = name[:dot], name[dot+1:]
			}
			names = append(names, strings.TrimPrefix(namespace+"."+name, "."))
		}
		inner := []any{schema["items"], schema["values"]}
		fields, _ := schema["fields"].([]any)
		for _, field := range fields {
			field, _ := field.(map[string]any)
			inner = append(inner, field["type"])
		}
		names = append(names, avroNames(inner, namespace)...)
	}
	return names
}

func stringAt(object map[string]any, name string) string {
	text, _ := object[name].(string)
	return text
}
