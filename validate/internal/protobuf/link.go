package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/protoutil"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"schemagate/validate/internal/codec"
)

// rootPath is what Confluent's registry calls a schema's own file.
const rootPath = "default"

// linkedFile is a schema's file, and every file that it needs, itself included.
type linkedFile struct {
	root  protoreflect.FileDescriptor
	files *protoregistry.Files
}

// Imports lists the paths that a schema imports and that are not built in.
func Imports(text string) ([]string, error) {
	file, err := parse(text)
	if err != nil {
		return nil, withPosition(err)
	}
	return slices.DeleteFunc(file.GetDependency(), isBuiltin), nil
}

func (l linkedFile) serialized() (string, error) {
	binary, err := proto.MarshalOptions{Deterministic: true}.Marshal(protodesc.ToFileDescriptorProto(l.root))
	return base64.StdEncoding.EncodeToString(binary), err
}

func link(text string, references []codec.Reference) (linkedFile, error) {
	texts := make(map[string]string, len(references)+1)
	for _, reference := range references {
		texts[reference.Name] = reference.Text
	}
	texts[rootPath] = text

	compiler := protocompile.Compiler{Resolver: resolver(texts), MaxParallelism: 1}
	compiled, err := compiler.Compile(context.Background(), rootPath)
	if err != nil && strings.Contains(err.Error(), "unknown extension") {
		// protoc wants an import for each custom option, but a registered schema may lack it.
		compiler.Resolver = withoutCustomOptions(resolver(texts))
		compiled, err = compiler.Compile(context.Background(), rootPath)
	}
	if err != nil {
		return linkedFile{}, withPosition(err)
	}
	files := new(protoregistry.Files)
	root, err := register(compiled[0], files)
	return linkedFile{root, files}, err
}

// resolver finds imports among texts and the built-in files, and nowhere else.
func resolver(texts map[string]string) protocompile.ResolverFunc {
	return func(path string) (protocompile.SearchResult, error) {
		// Some clients register Google's files too. Ours win, since the
		// JSON mapping depends on what is in them.
		if file, ok := standardFile(path); ok {
			return protocompile.SearchResult{Desc: file}, nil
		}
		text, ok := texts[path]
		if !ok {
			text, ok = builtinText(path)
		}
		if !ok {
			return protocompile.SearchResult{}, fmt.Errorf("the import %q is not among the schema's references", path)
		}
		return load(path, text)
	}
}

// load tells .proto text from a FileDescriptorProto in base64. Text that
// declares anything has a brace or a semicolon, so it is never base64.
func load(path, text string) (protocompile.SearchResult, error) {
	if binary, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err == nil {
		file := new(descriptorpb.FileDescriptorProto)
		if proto.Unmarshal(binary, file) != nil {
			return protocompile.SearchResult{}, errors.New("it is neither .proto text nor a FileDescriptorProto in base64")
		}
		file.Name = &path
		return protocompile.SearchResult{Proto: file}, walk.DescriptorProtos(file, addJSONName)
	}
	return protocompile.SearchResult{Source: strings.NewReader(text)}, nil
}

// addJSONName gives a field its default JSON name. The descriptors in generated
// code, which Python's client registers, leave it out, and the compiler needs it.
func addJSONName(_ protoreflect.FullName, element proto.Message) error {
	if field, ok := element.(*descriptorpb.FieldDescriptorProto); ok && field.JsonName == nil {
		words := strings.Split(field.GetName(), "_")
		for i, word := range words {
			if i > 0 && word != "" {
				words[i] = strings.ToUpper(word[:1]) + word[1:]
			}
		}
		field.JsonName = proto.String(strings.Join(words, ""))
	}
	return nil
}

// parse reads a schema without looking for its imports.
func parse(text string) (*descriptorpb.FileDescriptorProto, error) {
	loaded, err := load(rootPath, text)
	if loaded.Source == nil {
		return loaded.Proto, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(rootPath, loaded.Source, handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	return parsed.FileDescriptorProto(), nil
}

// register rebuilds a file and its imports with protobuf-go, which checks what
// the compiler takes on trust in a descriptor that comes without text.
func register(file protoreflect.FileDescriptor, files *protoregistry.Files) (protoreflect.FileDescriptor, error) {
	if known, err := files.FindFileByPath(file.Path()); err == nil {
		return known, nil
	}
	for i := range file.Imports().Len() {
		if _, err := register(file.Imports().Get(i).FileDescriptor, files); err != nil {
			return nil, err
		}
	}
	built, ok := standardFile(file.Path())
	if !ok {
		var err error
		if built, err = protodesc.NewFile(protoutil.ProtoFromFileDescriptor(file), files); err != nil {
			return nil, err
		}
	}
	return built, files.RegisterFile(built)
}

// withPosition words a compiler error's place for people.
func withPosition(err error) error {
	var placed reporter.ErrorWithPos
	if !errors.As(err, &placed) {
		return err
	}
	var place []string
	position := placed.GetPosition()
	if position.Filename != rootPath {
		place = append(place, position.Filename)
	}
	if position.Line > 0 {
		place = append(place, fmt.Sprintf("line %d, column %d", position.Line, position.Col))
	}
	if len(place) == 0 {
		return placed.Unwrap()
	}
	return fmt.Errorf("%s: %w", strings.Join(place, ", "), placed.Unwrap())
}
