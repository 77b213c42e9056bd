package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/config"
)

func TestDevForgetsKeptSchemasThatItsRegistryNoLongerHas(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	dev := launchDev(t, folder, "--data", "data")
	url, kafka, registry := dev.devAddresses()
	for _, topic := range []string{"changed", "gone"} {
		wantReply(t, registry+"/subjects/"+topic+"-value/versions", `{"schema":"\"int\""}`, 200, "id")
		wantReply(t, url+"/v1/topics/"+topic+"/records", "1", 200, "accepted")
	}
	awaitSchemaRecord(t, kafka, "/changed-value/latest", false)
	awaitSchemaRecord(t, kafka, "/gone-value/latest", false)
	dev.stop(syscall.SIGTERM)

	if err := os.Remove(filepath.Join(folder, "data", "registry", "registry.json")); err != nil {
		t.Fatal(err)
	}
	url, kafka, registry = launchDev(t, folder, "--data", "data", "--registry-listen", strings.TrimPrefix(registry, "http://")).devAddresses()
	wantReply(t, url+"/v1/topics/changed/records", "1", 503, "is not registered")
	wantReply(t, registry+"/subjects/changed-value/versions", `{"schema":"\"string\""}`, 200, "id")
	wantReply(t, url+"/v1/topics/changed/records", "1", 422, "rejected")
	awaitSchemaRecord(t, kafka, "/gone-value/latest", true) // though nobody has asked for it
}

func awaitSchemaRecord(t *testing.T, kafka, keySuffix string, deletion bool) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka), kgo.ConsumeTopics(config.Default().Kafka.SchemasTopic()), kgo.MetadataMinAge(20*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		for _, record := range client.PollFetches(ctx).Records() {
			if strings.HasSuffix(string(record.Key), keySuffix) && (record.Value == nil) == deletion {
				return
			}
		}
	}
	t.Fatalf("no record came for %s (deletion: %v)", keySuffix, deletion)
}
