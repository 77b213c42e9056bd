package manual

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"schemagate/internal/test/testenv"
)

// manualPath matches a page's path from the top of the project, as comments and configs give it.
var manualPath = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	project := os.DirFS(testenv.Root())
	anchors := map[string]map[string]bool{} // by page
	checked := 0
	check := func(file, folder, link string) {
		checked++
		address, err := url.Parse(link)
		if err != nil {
			t.Errorf("%s: %v", file, err)
			return
		}
		if address.IsAbs() {
			return
		}
		target := file
		if address.Path != "" {
			target = path.Join(folder, address.Path)
		}
		if _, err := fs.Stat(project, target); err != nil {
			t.Errorf("%s: %s leads to no file", file, link)
		} else if address.Fragment != "" {
			if anchors[target] == nil {
				anchors[target] = readPage(t, target).anchors()
			}
			if !anchors[target][address.Fragment] {
				t.Errorf("%s: %s leads to no heading", file, link)
			}
		}
	}

	err := fs.WalkDir(project, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case file == ".git" && entry.IsDir(), file == ".gateway-data":
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		if path.Ext(file) == ".md" {
			for _, link := range readPage(t, file).links() {
				check(file, path.Dir(file), link)
			}
			return nil
		}
		text, err := fs.ReadFile(project, file)
		if !slices.Contains(text, 0) { // a binary may have been built before a page moved
			for _, link := range manualPath.FindAll(text, -1) {
				check(file, ".", string(link))
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d links: %v", checked, err)
	}
}

func (p page) links() (links []string) {
	for _, link := range find[*ast.Link](p.root) {
		links = append(links, string(link.Destination))
	}
	for _, image := range find[*ast.Image](p.root) {
		links = append(links, string(image.Destination))
	}
	return links
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors names the headings as GitHub does. Goldmark's own names differ, as for an underscore.
func (p page) anchors() map[string]bool {
	anchors := map[string]bool{}
	for _, heading := range find[*ast.Heading](p.root) {
		var words strings.Builder
		for _, text := range find[*ast.Text](heading) {
			words.Write(text.Value(p.source))
		}
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(words.String()), ""), " ", "-")
		anchor := name
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", name, n)
		}
		anchors[anchor] = true
	}
	return anchors
}
