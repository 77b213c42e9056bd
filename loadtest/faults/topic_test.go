package main

import "testing"

func TestDecodersReadWholeRecordsOnly(t *testing.T) {
	want := event{ID: 1, Account: "a", Quantity: 2, Currency: "GBP", Note: "n"}
	payloads := map[topicID]string{
		jsonDeadLetter:     `{"id":1,"account":"a","quantity":2,"currency":"GBP","note":"n"}`,
		avroOrdered:        "\x02\x02a\x04\x02\x02n",
		protobufDeadLetter: "\x00\x08\x01\x12\x01a\x18\x02\x20\x01\x2a\x01n",
	}
	for id, payload := range payloads {
		decode := topics[id].decode
		if got, err := decode([]byte(payload)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", topics[id].suffix, got, err)
		}
		for _, spoiled := range []string{payload[:len(payload)-1], payload + "\x30\x01"} {
			if got, err := decode([]byte(spoiled)); err == nil {
				t.Errorf("%s: %q was read as %+v", topics[id].suffix, spoiled, got)
			}
		}
	}
}

func TestEveryFlawMakesARecordInvalid(t *testing.T) {
	e, _ := seed(1).event(1)
	for f := range flawCount {
		got, err := decodeJSON(e.text(f))
		if valid := err == nil && got.valid(); valid != (f == noFlaw) {
			t.Errorf("%s: valid is %t", e.text(f), valid)
		}
	}
}
