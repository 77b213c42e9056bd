package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"
	"testing/fstest"

	"schemagate/internal/test/testenv"
)

func TestComposesConfigLoads(t *testing.T) {
	t.Setenv("KAFKA_BROKER", "kafka:19092")
	t.Setenv("SCHEMA_REGISTRY_URL", "http://registry:8081")
	if _, err := Load(testenv.Root("deploy", "gateway.yaml"), Default()); err != nil {
		t.Error(err)
	}
}

func TestTheProductionExampleLoadsWithoutWarnings(t *testing.T) {
	folder := t.TempDir()
	text, err := os.ReadFile(testenv.Root("deploy", "production.yaml"))
	if err == nil {
		secret := &fstest.MapFile{Data: []byte("secret\n")}
		err = os.CopyFS(folder, fstest.MapFS{"production.yaml": {Data: text}, "secrets/kafka-password": secret, "secrets/registry-password": secret})
	}
	if err != nil {
		t.Fatal(err)
	}
	settings, err := Load(filepath.Join(folder, "production.yaml"), Default())
	if err != nil {
		t.Fatal(err)
	}
	if warnings := append(settings.ExposureWarnings(), settings.AlertWarnings()...); len(warnings) > 0 {
		t.Error(warnings)
	}
}

// The page's table is generated. This reads its defaults back as a user would, who copies them into a file.
func TestTheManualShowsTheRealDefaults(t *testing.T) {
	page, err := os.ReadFile(testenv.Root("docs", "reference", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)(?:\\.(\\w+))?` \\| [a-z ]+ \\| `(.+?)` \\|").FindAllStringSubmatch(string(page), -1) {
		if section, key, value := row[1], row[2], row[3]; key == "" {
			sections[section] = value
		} else if section != "auth" {
			sections[section] += "\n  " + key + ": " + value
		}
	}
	text := "auth: {disabled: true}\n"
	for section, keys := range sections {
		text += section + ": " + keys + "\n"
	}
	shown, err := Parse("docs/reference/configuration.md", []byte(text), Config{})
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Auth, want.Topics = shown.Auth, shown.Topics
	if !reflect.DeepEqual(shown, want) {
		t.Errorf("the page shows\n%+v\nbut the defaults are\n%+v", shown, want)
	}
}
