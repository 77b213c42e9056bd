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

func TestTheManualShowsTheRealDefaults(t *testing.T) {
	page, err := os.ReadFile(testenv.Root("docs", "reference", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)## Every key.*?```yaml\n(.*?)```").FindSubmatch(page)
	shown, err := Parse("docs/reference/configuration.md", block[1], Config{})
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Auth, want.Topics = shown.Auth, shown.Topics
	if !reflect.DeepEqual(shown, want) {
		t.Errorf("the page shows\n%+v\nbut the defaults are\n%+v", shown, want)
	}
}
