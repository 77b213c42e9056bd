package config

import (
	"os"
	"reflect"
	"regexp"
	"testing"

	"schemagate/internal/testenv"
)

func TestComposesConfigLoads(t *testing.T) {
	t.Setenv("KAFKA_BROKER", "kafka:19092")
	t.Setenv("SCHEMA_REGISTRY_URL", "http://registry:8081")
	if _, err := Load(testenv.Root("deploy", "gateway.yaml"), Default()); err != nil {
		t.Error(err)
	}
}

func TestTheManualShowsTheRealDefaults(t *testing.T) {
	page, err := os.ReadFile(testenv.Root("docs", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)## Every key.*?```yaml\n(.*?)```").FindSubmatch(page)
	shown, err := Parse("docs/configuration.md", block[1], Config{})
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Auth, want.Topics = shown.Auth, shown.Topics
	if !reflect.DeepEqual(shown, want) {
		t.Errorf("the page shows\n%+v\nbut the defaults are\n%+v", shown, want)
	}
}
