package protobuf

import (
	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

// Locate implements codec.Locator: rules know a field by its name in the .proto,
// and the producer may have sent its JSON name.
func (s *Schema) Locate(v jsontape.Value, path []string, run *codec.Run) (jsontape.Value, []string) {
	r, err := s.pick(run.Record)
	if err != nil {
		return v, path
	}
	for m := r.message; m != nil && len(path) > 0 && v.Kind() == jsontape.Object; {
		if typeURL, ok := v.Member("@type"); ok && m.form == formAny {
			m = s.messageAt(typeURL.Text())
		}
		f, value := memberNamed(m, v, path[0])
		if f == nil {
			break
		}
		m, v, path = f.message, value, path[1:]
		if (f.list || f.isMap) && len(path) > 0 {
			item, ok := v.Child(path[0])
			if !ok {
				break
			}
			if v, path = item, path[1:]; f.isMap {
				m = m.fields[entryValue].message
			}
		}
	}
	return v, path
}

// memberNamed finds a field of m in object, under any of its spellings.
func memberNamed(m *message, object jsontape.Value, name string) (*field, jsontape.Value) {
	for spelling, value := range object.Members() {
		if f := m.byName[string(spelling)]; f != nil && f.name == name && m.form == formObject {
			return f, value
		}
	}
	return nil, jsontape.Value{}
}
