package kafkaproxy

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// versionsOf returns the versions of a request that the proxy takes. It takes none that kmsg does
// not know, since a new one might carry records or addresses. most is -1 if it takes none at all.
func versionsOf(key kmsg.Key) (least, most int16) {
	switch key {
	case kmsg.Produce: // Older ones have another format of batches. Newer ones name topics by id.
		return 3, 12
	case kmsg.Fetch: // Newer answers can end with brokers' addresses, so they could not be copied unread.
		return 0, 15
	case kmsg.SASLHandshake: // After version 0, SASL's messages have no request around them.
		return 1, 1
	case kmsg.Envelope: // It carries another request.
		return 0, -1
	}
	if known := key.Request(); known != nil {
		return 0, known.MaxVersion()
	}
	return 0, -1
}

func (h head) checkVersion() error {
	if least, most := versionsOf(h.key); h.version < least || h.version > most {
		return fmt.Errorf("the proxy does not take version %d of request %d (%s)", h.version, h.key, h.key.Name())
	}
	return nil
}

// narrowVersions leaves what both the broker and the proxy know. It raises no lower bound, and lowers
// that of Produce, because librdkafka looks for version 0 to decide on SASL and compression.
func narrowVersions(answer *kmsg.ApiVersionsResponse) {
	for i := range answer.ApiKeys {
		api := &answer.ApiKeys[i]
		_, most := versionsOf(kmsg.Key(api.ApiKey))
		if api.MaxVersion = min(api.MaxVersion, most); api.ApiKey == kmsg.Produce.Int16() {
			api.MinVersion = 0
		}
	}
	answer.ApiKeys = slices.DeleteFunc(answer.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.MaxVersion < api.MinVersion })
}

// tooNew is the answer to a client that asks for versions in a way that the proxy does not know. The client then asks again.
func tooNew() *kmsg.ApiVersionsResponse {
	_, most := versionsOf(kmsg.ApiVersions)
	return &kmsg.ApiVersionsResponse{
		ErrorCode: kerr.UnsupportedVersion.Code,
		ApiKeys:   []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.ApiVersions.Int16(), MaxVersion: most}},
	}
}
