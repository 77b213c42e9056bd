package protobuf

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Confluent's own files, which its registry supplies without a reference, so
// that its clients never register them. They declare the same names and field
// numbers as those in Confluent's Schema Registry clients (Apache License 2.0).
//
//go:embed builtin
var builtinFiles embed.FS

const builtinFolder = "builtin/"

func builtinText(path string) (string, bool) {
	text, err := builtinFiles.ReadFile(builtinFolder + path)
	return string(text), err == nil
}

var standardImports = protocompile.WithStandardImports(protocompile.CompositeResolver{})

// standardFile returns one of the files that come with protoc, or of google/type.
func standardFile(path string) (protoreflect.FileDescriptor, bool) {
	for _, file := range commonTypes {
		if file.Path() == path {
			return file, true
		}
	}
	found, err := standardImports.FindFileByPath(path)
	return found.Desc, err == nil
}

func isBuiltin(path string) bool {
	_, embedded := builtinText(path)
	_, standard := standardFile(path)
	return embedded || standard
}

// builtinMessages returns the types that an Any may hold without an import.
var builtinMessages = sync.OnceValue(func() map[string]*message {
	var imports strings.Builder
	for name := range strings.FieldsSeq("any api duration empty field_mask source_context struct timestamp type wrappers") {
		fmt.Fprintf(&imports, `import "google/protobuf/%s.proto";`, name)
	}
	for _, file := range commonTypes {
		fmt.Fprintf(&imports, "import %q;", file.Path())
	}
	paths, _ := fs.Glob(builtinFiles, builtinFolder+"confluent/type/*.proto") // the pattern is well formed
	for _, path := range paths {
		fmt.Fprintf(&imports, "import %q;", strings.TrimPrefix(path, builtinFolder))
	}
	linked, err := link(imports.String(), nil)
	if err != nil {
		panic(fmt.Sprintf("the embedded Protobuf files do not compile: %v", err))
	}
	return planMessages(linked.files)
})
