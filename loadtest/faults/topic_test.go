package main

import "testing"

func TestDecodersReadWholeRecordsOnly(t *testing.T) {
	want := event{ID: 1, Account: "a", Quantity: 2, Currency: "GBP", Note: "n"}
	payloads := map[kind]string{
		jsonDeadLetter:     `{"id":1,"account":"a","quantity":2,"currency":"GBP","note":"n"}`,
		avroOrdered:        "\x02\x02a\x04\x02\x02n",
		protobufDeadLetter: "\x00\x08\x01\x12\x01a\x18\x02\x20\x01\x2a\x01n",
	}
	for id, payload := range payloads {
		decode := setups[id].decode
		if got, err := decode([]byte(payload)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", setups[id].suffix, got, err)
		}
		for _, spoiled := range []string{payload[:len(payload)-1], payload + "\x30\x01"} {
			if got, err := decode([]byte(spoiled)); err == nil {
				t.Errorf("%s: %q was read as %+v", setups[id].suffix, spoiled, got)
			}
		}
	}
}

func TestEveryFlawMakesARecordInvalid(t *testing.T) {
	e, _ := seed(1).event(1)
	for f := range flawCount {
		for _, s := range setups {
			got, err := s.decode(s.encode(e, f))
			if valid := err == nil && got.valid(); valid != (f == noFlaw) || valid && got != e {
				t.Errorf("%s: %q was read as %+v, %v", s.suffix, s.encode(e, f), got, err)
			}
		}
	}
}

func TestProducersGoRoundAllTopicsOfTheirKind(t *testing.T) {
	for _, count := range []int{4, 7, 200} {
		names := namespace{schemaIDs: make([]int, count)}
		visited := map[string]bool{}
		for k := range kindCount {
			id := topicID(k)
			for ; !visited[names.topic(id)]; id = names.after(id) {
				if visited[names.topic(id)] = true; id.kind() != k {
					t.Errorf("the producers of %s come to %s", setups[k].suffix, id)
				}
			}
			if id != topicID(k) {
				t.Errorf("the producers of %s start again at %s", setups[k].suffix, id)
			}
		}
		if len(visited) != count {
			t.Errorf("%d of %d topics get records", len(visited), count)
		}
	}
}
