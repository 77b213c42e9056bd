package manual

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"schemagate/internal/test/testenv"
)

// page is a parsed Markdown file.
type page struct {
	source []byte
	root   ast.Node
}

// readPage takes a path from the top of the project.
func readPage(t *testing.T, name string) page {
	t.Helper()
	source, err := os.ReadFile(testenv.Root(name))
	if err != nil {
		t.Fatal(err)
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	return page{source, parser.Parse(text.NewReader(source))}
}

// find returns the nodes of one type below root, in the page's order.
func find[Node ast.Node](root ast.Node) (found []Node) {
	for child := root.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(Node); ok {
			found = append(found, node)
		}
		found = append(found, find[Node](child)...)
	}
	return found
}

// block is a fenced block, with the block that shows what it prints.
type block struct {
	line     int
	language string
	options  []string // the words after the language
	code     string
	prints   string // empty if the page does not say
}

// blocks leaves out those that name no language, such as diagrams.
func (p page) blocks(t *testing.T) (blocks []block) {
	t.Helper()
	for _, fence := range find[*ast.FencedCodeBlock](p.root) {
		if fence.Info == nil {
			continue
		}
		words := strings.Fields(string(fence.Info.Value(p.source)))
		b := block{
			line:     1 + bytes.Count(p.source[:fence.Info.Segment.Start], []byte("\n")),
			language: words[0],
			options:  words[1:],
			code:     string(fence.Lines().Value(p.source)),
		}
		switch last := len(blocks) - 1; {
		case b.language != "text" && b.language != "json":
			blocks = append(blocks, b)
		case last < 0 || blocks[last].language == "yaml" || blocks[last].prints != "":
			t.Fatalf("line %d: no command comes before this output", b.line)
		default:
			blocks[last].prints = b.code
		}
	}
	return blocks
}
