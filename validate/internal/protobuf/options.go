package protobuf

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

const confluentMeta = "confluent/meta.proto"

var confluentOption = regexp.MustCompile(`\bconfluent\.\w+_meta\b`)

// withoutCustomOptions takes options such as (validate.rules) out of the text
// that a resolver finds. They never change a record's encoding. Confluent's
// can hold rules, which must not vanish, so they stay and get their import.
func withoutCustomOptions(find protocompile.ResolverFunc) protocompile.ResolverFunc {
	return func(path string) (protocompile.SearchResult, error) {
		found, err := find(path)
		if err != nil || found.Source == nil {
			return found, err
		}
		text, err := io.ReadAll(found.Source)
		if err != nil {
			return found, err
		}
		if confluentOption.Match(text) && !bytes.Contains(text, []byte(confluentMeta)) {
			text = fmt.Appendf(text, "\nimport %q;", confluentMeta)
		}
		handler := reporter.NewHandler(nil)
		tree, err := parser.Parse(path, bytes.NewReader(text), handler)
		if err != nil {
			return found, err
		}
		parsed, err := parser.ResultFromAST(tree, true, handler)
		if err != nil {
			return found, err
		}
		dropCustomOptions(parsed.FileDescriptorProto().ProtoReflect())
		return protocompile.SearchResult{ParseResult: parsed}, nil
	}
}

// dropCustomOptions goes through one part of a file's descriptor, and all within it.
func dropCustomOptions(part protoreflect.Message) {
	for field, value := range part.Range {
		switch {
		case field.Name() == "uninterpreted_option":
			list, kept := value.List(), 0
			for i := range list.Len() {
				option := list.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption)
				if name := option.GetName()[0]; !name.GetIsExtension() || confluentOption.MatchString(name.GetNamePart()) {
					list.Set(kept, list.Get(i))
					kept++
				}
			}
			list.Truncate(kept)
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				dropCustomOptions(value.List().Get(i).Message())
			}
		default:
			dropCustomOptions(value.Message())
		}
	}
}
