package jsonschema

import (
	"slices"
	"strconv"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

// rootName starts every full name: $.items[0].sku.
const rootName = "$"

// RegistryRuleInput implements codec.Codec.
func (s *schema) RegistryRuleInput(payload []byte, listFields bool, run *codec.Run) (message any, fields []codec.Field, err error) {
	record, message, err := readForRules(payload, run)
	if err != nil || !listFields {
		return message, nil, err
	}
	l := fieldLister{walker: startWalk(run)}
	defer l.end(new(bool), &err)
	l.list(s.root, record, codec.Field{Value: message}, rootName)
	return message, l.fields, l.err
}

// FixedFields implements codec.Codec.
func (s *schema) FixedFields() (fixed []codec.FixedField) {
	if s.root.object == nil || s.root.shape.types != typeObject {
		return nil
	}
	for _, name := range s.root.object.names {
		declared := s.root.object.fields.byName[name]
		n, kinds := declared.schema, declared.schema.types.kinds()
		if !declared.required {
			kinds |= codec.Null
		}
		if n.types&(typeObject|typeArray) == 0 && (declared.required || typeNameOf(n, jsontape.Value{}) != "") {
			fixed = append(fixed, codec.FixedField{Field: codec.Field{Name: name, FullName: rootName + "." + name, Tags: n.ruleTags}, Kinds: kinds})
		}
	}
	return fixed
}

// fieldLister goes through a valid record as Confluent's Java serializer does:
// along "properties" and "items", through references and allOf, and into the
// first branch of a union that fits. Nothing else declares a field.
type fieldLister struct {
	*walker
	fields []codec.Field
}

// list adds the fields at and below v, which does not exist for a property that
// was left out. at describes v as a value of the innermost property.
func (l *fieldLister) list(n *node, v jsontape.Value, at codec.Field, fullName string) {
	if n == nil || l.halted() || !l.run.Spend(1) {
		return
	}
	switch value := at.Value.(type) {
	case map[string]any:
		l.listProperties(n.object, v, value, at.Place, fullName)
	case []any:
		if n.array != nil && n.array.prefix == nil {
			for i, element := range v.Elements() {
				item, index := at, strconv.Itoa(i)
				item.Value, item.Place, item.Element = value[i], at.Place.Child(index), true
				l.list(n.array.rest, element, item, fullName+"["+index+"]")
			}
		}
	default:
		if at.TypeName = typeNameOf(n, v); at.TypeName != "" && at.Holder != nil {
			l.run.Spend(codec.StepsPerField)
			l.fields = append(l.fields, at)
			return
		}
	}
	if n.inPlace != nil {
		for _, applied := range l.applied(n.inPlace, v, at.Value == nil) {
			l.list(applied, v, at, fullName)
		}
	}
}

func (l *fieldLister) listProperties(rules *objectRules, v jsontape.Value, object map[string]any, place *codec.Place, parentName string) {
	if rules == nil || len(rules.names) == 0 || !l.run.Spend(v.Len()) {
		return
	}
	members, holder := make(map[string]jsontape.Value, v.Len()), &codec.Holder{Value: object}
	for name, member := range v.Members() {
		members[string(name)] = member
	}
	for _, name := range rules.names {
		declared, fullName := rules.fields.byName[name].schema, parentName+"."+name
		l.run.Spend(len(fullName) / bytesPerStep)
		at := codec.Field{Name: name, FullName: fullName, Tags: declared.ruleTags, Holder: holder, Value: object[name], Place: place.Child(name)}
		l.list(declared, members[name], at, fullName)
	}
}

// applied returns the other schemas that describe v. Java follows no reference
// for a value that is null or left out.
func (l *fieldLister) applied(rules *inPlaceRules, v jsontape.Value, isNull bool) (schemas []*node) {
	fits := func(branch *node) bool { return branch.shape.types&typeNull != 0 }
	if !isNull {
		fits = func(branch *node) bool { return l.branchFits(branch, v, false) }
		if schemas = slices.Clone(rules.all); rules.dynamic != nil {
			schemas = append(schemas, rules.dynamic.fallback)
		}
	}
	for _, branches := range [][]*node{rules.anyOf, rules.oneOf} {
		if i := slices.IndexFunc(branches, fits); i >= 0 {
			schemas = append(schemas, branches[i])
		}
	}
	return schemas
}

var typeNamesForRules = map[typeSet]string{
	typeString: "STRING", typeInteger: "INT", typeNumber | typeInteger: "DOUBLE", typeBoolean: "BOOLEAN", typeNull: "NULL",
}

// typeNameOf returns the primitive type that n's own keywords give v, or "".
// The schema decides it, so a string that was left out is still a STRING.
func typeNameOf(n *node, v jsontape.Value) string {
	types := n.types
	if types == anyType {
		// Without "type", Java goes by the keywords.
		if types = 0; n.text != nil {
			types |= typeString
		}
		if n.number != nil {
			types |= typeNumber | typeInteger
		}
	}
	switch {
	case v.Exists():
		return typeNamesForRules[types&typesFor(v.Kind())]
	case n.enums != nil || n.inPlace != nil:
		return ""
	case types&typeNull != 0:
		return typeNamesForRules[typeNull]
	}
	return typeNamesForRules[types]
}
