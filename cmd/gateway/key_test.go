package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestANewKeyIsDevsOnlyCallerUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	printed := startProcess(t, folder, "key", "new").await(`(?s)(sgk_\w+)\n.*(- \{name: "my-service".*\})\n`)
	key, line := printed[0], printed[1]
	saveFile(t, folder, "gateway.yaml", "auth:\n  keys:\n    "+line)
	dev := launchDev(t, folder, "--config", "gateway.yaml")
	url, _, _ := dev.devAddresses()
	wantReply(t, url+"/v1/topics", "", http.StatusUnauthorized, "no credentials")
	withKey := strings.Replace(url, "://", "://:"+key+"@", 1) + "/v1/topics"
	wantReply(t, withKey, "", http.StatusOK, `"orders"`)

	saveFile(t, folder, "gateway.yaml", "auth:\n  keys:\n")
	dev.await("auth lists no callers")
	wantReply(t, withKey, "", http.StatusUnauthorized, "not known")
	wantReply(t, url+"/v1/topics", "", http.StatusUnauthorized, "no credentials")
}

func TestKeyNewTakesANameARoleAndTopics(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var made newKey
	text := startProcess(t, folder, "key", "new", "--json", "--name", "a: b", "--role", "consumer", "--topics", "orders*, clicks").await(`(\{.*\})\n`)[0]
	if err := json.Unmarshal([]byte(text), &made); err != nil {
		t.Fatal(err)
	}
	if made.Name != "a: b" || made.Role != "consumer" || fmt.Sprint(made.Topics) != "[orders* clicks]" ||
		made.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(made.Key))) {
		t.Errorf("got %s", text)
	}
	startProcess(t, folder, "key", "new", "--role", "admin").wantFailure("--role must be")
	startProcess(t, folder, "key", "new", "--topics", "a[").wantFailure("--topics must be")
}
