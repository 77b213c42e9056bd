package devregistry_test

import (
	"errors"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/riferrei/srclient"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
)

func TestWithSrclient(t *testing.T) {
	server := start(t, devregistry.Config{})
	transport := &http.Transport{DisableKeepAlives: true}
	client := srclient.NewSchemaRegistryClient(server.URL(), srclient.WithClient(&http.Client{Transport: transport}))
	client.CachingEnabled(false)

	const order = `syntax = "proto3"; import "shop/money.proto"; message Order { Money total = 1; }`
	money := srclient.Reference{Name: "shop/money.proto", Subject: "shop/money.proto", Version: 1}
	_, moneyErr := client.CreateSchema(money.Subject, `syntax = "proto3"; message Money { int64 cents = 1; }`, srclient.Protobuf)
	created, createErr := client.CreateSchema("orders-value", order, srclient.Protobuf, money)
	found, lookupErr := client.LookupSchema("orders-value", order, srclient.Protobuf, money)
	latest, latestErr := client.GetLatestSchema("orders-value")
	if err := errors.Join(moneyErr, createErr, lookupErr, latestErr); err != nil {
		t.Fatal(err)
	}
	if found.ID() != created.ID() || found.Version() != 1 || latest.Schema() != order || *latest.SchemaType() != srclient.Protobuf || !slices.Equal(latest.References(), []srclient.Reference{money}) {
		t.Errorf("created %+v, found %+v, latest %+v", created, found, latest)
	}

	if err := client.DeleteSubjectByVersion("orders-value", 1, true); err != nil {
		t.Fatal(err)
	}
	_, err := client.GetSchema(created.ID())
	if refusal, ok := errors.AsType[srclient.Error](err); !ok || refusal.Code != 40403 {
		t.Errorf("got %v, want 40403", err)
	}
}

func TestWithConfluentsPythonClient(t *testing.T) {
	python, server := testenv.Python(t), start(t, devregistry.Config{})
	if output, err := exec.CommandContext(t.Context(), python, "testdata/confluent_client.py", server.URL()).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	want := []string{"avro-value", "json-value", "proto-value", "shop/money.proto"}
	if got := server.Subjects(); !slices.Equal(got, want) {
		t.Errorf("the serializers left %v, want %v", got, want)
	}
}
