package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	hambaAvro = "github.com/hamba/avro/v2"
	goavro    = "github.com/linkedin/goavro/v2"
	srclient  = "github.com/riferrei/srclient"
)

// allowedOfHamba is all of hamba/avro that the binary's own code may name: what
// parses and compares schemas. The fields and methods of these types come with
// them. See docs/internals/vulnerabilities.md before adding anything.
var allowedOfHamba = []string{
	"ParseBytesWithCache", "SchemaCache", "NewSchemaCompatibility", "SchemaCompatibility", "NewPrimitiveSchema",
	"Schema", "NamedSchema", "PrimitiveSchema", "RecordSchema", "EnumSchema", "FixedSchema", "ArraySchema", "MapSchema",
	"UnionSchema", "RefSchema", "Field", "Type",
}

func TestTheBinaryUsesNoOtherLibrarysAvroDecoder(t *testing.T) {
	t.Parallel()
	if uses := forbiddenAvroUses(t, "."); len(uses) > 0 {
		t.Errorf("these may reach a decoder that trusts its input (see docs/internals/vulnerabilities.md): %q", uses)
	}
}

func TestPlantedAvroDecodersAreCaught(t *testing.T) {
	t.Parallel()
	want := []string{
		"avro.API.Unmarshal", "avro.Config", "avro.Config.Freeze", "avro.Decoder.Decode", "avro.NewDecoderForSchema",
		"avro.NewReader", "avro.Reader.ReadString", "avro.Unmarshal", "goavro.Codec.NativeFromBinary",
		"import of " + hambaAvro + "/soe", "srclient.Schema.Codec",
	}
	if got := forbiddenAvroUses(t, "./testdata/planted"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles, Imports        []string
}

func forbiddenAvroUses(t *testing.T, root string) (uses []string) {
	t.Helper()
	for path, listed := range listWithDependencies(t, root) {
		own := strings.HasPrefix(path, "schemagate/")
		switch {
		case strings.HasPrefix(path, hambaAvro):
			if path != hambaAvro && !strings.HasPrefix(path, hambaAvro+"/pkg/crc64") {
				uses = append(uses, "import of "+path)
			}
		case !own && (slices.Contains(listed.Imports, hambaAvro) || path != srclient && slices.Contains(listed.Imports, goavro)):
			uses = append(uses, "import by "+path)
		case own && slices.ContainsFunc(listed.Imports, func(i string) bool { return i == hambaAvro || i == goavro || i == srclient }):
			uses = append(uses, forbiddenNames(typeCheck(t, listed))...)
		}
	}
	slices.Sort(uses)
	return slices.Compact(uses)
}

// forbiddenNames goes by types, so an alias, a dot import or a method value hides nothing.
func forbiddenNames(info *types.Info) (names []string) {
	owners := map[*ast.Ident]string{}
	for expression, selection := range info.Selections {
		receiver := selection.Recv()
		if pointer, ok := receiver.(*types.Pointer); ok {
			receiver = pointer.Elem()
		}
		if named, ok := types.Unalias(receiver).(*types.Named); ok {
			owners[expression.Sel] = named.Obj().Name() + "."
		}
	}
	for identifier, object := range info.Uses {
		if object.Pkg() == nil {
			continue
		}
		name := owners[identifier] + object.Name()
		top, _, _ := strings.Cut(name, ".")
		if path := object.Pkg().Path(); path == goavro || path == srclient && strings.Contains(name, "Codec") ||
			path == hambaAvro && !slices.Contains(allowedOfHamba, top) {
			names = append(names, object.Pkg().Name()+"."+name)
		}
	}
	return names
}

func listWithDependencies(t *testing.T, arguments ...string) map[string]listedPackage {
	t.Helper()
	list := []string{"list", "-deps", "-buildvcs=false", "-json=ImportPath,Dir,Export,GoFiles,Imports"}
	command := exec.CommandContext(t.Context(), "go", append(list, arguments...)...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var listed listedPackage
		if err := decoder.Decode(&listed); err != nil {
			t.Fatal(err)
		}
		packages[listed.ImportPath] = listed
	}
	return packages
}

func typeCheck(t *testing.T, listed listedPackage) *types.Info {
	t.Helper()
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(listed.Dir, name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	packages := listWithDependencies(t, append([]string{"-export"}, listed.Imports...)...)
	exports := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(packages[path].Export) })
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{}}
	if _, err := (&types.Config{Importer: exports}).Check(listed.ImportPath, positions, files, info); err != nil {
		t.Fatal(err)
	}
	return info
}
