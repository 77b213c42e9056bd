package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// Load reads the file at path over base, which is usually Default().
func Load(path string, base Config) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	return Parse(path, text, base)
}

// Parse reads YAML text over base. Errors start with name and a line number.
func Parse(name string, text []byte, base Config) (Config, error) {
	root, err := parseDocument(markVariables(text))
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, err)
	}
	file := &file{name: name, lines: map[string]int{}}
	config := base
	if root != nil {
		file.inspect(root, reflect.TypeFor[Config](), "")
		if len(file.mistakes) > 0 {
			return Config{}, file.err()
		}
		if err := decode(root, &config); err != nil {
			return Config{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	file.check(&config)
	return config, file.err()
}

// parseDocument returns nil for a file with nothing in it.
func parseDocument(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, extra yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&extra); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if err == nil && !isNull(extra.Content[0]) {
		return nil, fmt.Errorf("line %d: a second YAML document starts here; keep the config in one", extra.Line)
	}
	return document.Content[0], nil
}

// decode reads the topics a second time, each over the defaults section,
// wherever in the file that stands.
func decode(root *yaml.Node, config *Config) error {
	if err := root.Decode(config); err != nil {
		return err
	}
	var entries struct {
		Topics []yaml.Node `yaml:"topics"`
	}
	if err := root.Decode(&entries); err != nil {
		return err
	}
	config.Topics = make(Topics, len(entries.Topics))
	for i, entry := range entries.Topics {
		config.Topics[i].TopicSettings = config.Defaults
		if err := entry.Decode(&config.Topics[i]); err != nil {
			return err
		}
	}
	return nil
}
