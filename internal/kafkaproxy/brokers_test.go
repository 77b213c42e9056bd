package kafkaproxy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
)

func TestABrokersAddressLeadsBackToItWhoeverElseIsAlive(t *testing.T) {
	all := []kafka.Broker{{ID: 101, Host: "a", Port: 1}, {ID: 102, Host: "b", Port: 2}, {ID: 1003, Host: "c", Port: 3}}
	for _, ports := range [][]int{nil, {9193, 9194, 9195, 9196, 9197}} {
		b := newBrokers(config.KafkaProxy{Advertise: "Kafka.example.com"}, 9192, ports)
		close(b.found)
		for i, broker := range all {
			b.alive = all[i:]
			answer := &kmsg.FindCoordinatorResponse{NodeID: int32(broker.ID), Host: broker.Host}
			b.readdress(answer)
			got, err := b.behind(t.Context(), slices.Index(ports, int(answer.Port)), strings.ToLower(answer.Host))
			if want := fmt.Sprint(broker.Host, ":", broker.Port); err != nil || !slices.Equal(got, []string{want}) {
				t.Errorf("%s:%d leads to %v, not %s: %v", answer.Host, answer.Port, got, want, err)
			}
		}
	}
}

func TestBrokersThatShareAPortAreToldApartByALongerRange(t *testing.T) {
	alive := []kafka.Broker{{ID: 100}, {ID: 200}, {ID: 300}}
	if err := findClash(alive, 10); err == nil || !strings.Contains(err.Error(), "brokers 100 and 200") || !strings.Contains(err.Error(), "11 ports") {
		t.Errorf("got %v", err)
	}
	if err := findClash(alive, 11); err != nil {
		t.Error(err)
	}
}

// fillHosts gives every list in a message one entry, and every host and port a real broker's.
func fillHosts(message reflect.Value) {
	if host := message.FieldByName("Host"); host.IsValid() && message.FieldByName("Port").IsValid() {
		host.SetString("real-broker")
	}
	for field, value := range message.Fields() {
		switch {
		case !field.IsExported():
		case value.Kind() == reflect.Struct:
			fillHosts(value)
		case value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
			fillHosts(value.Index(0))
		}
	}
}

// This fails when a new kmsg knows an answer, or a version, that has an address which the proxy would pass on.
func TestNoAnswerThatTheProxyTakesKeepsABrokersAddress(t *testing.T) {
	// These have the addresses of controllers, or of a stream processor's members.
	others := []kmsg.Key{kmsg.Vote, kmsg.BeginQuorumEpoch, kmsg.EndQuorumEpoch, kmsg.DescribeQuorum, kmsg.FetchSnapshot, kmsg.UpdateRaftVoter, kmsg.StreamsGroupHeartbeat, kmsg.StreamsGroupDescribe}
	b := newBrokers(config.KafkaProxy{Advertise: "gateway"}, 9192, []int{9193})
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		for version, most := versionsOf(key); version <= most && !slices.Contains(others, key); version++ {
			if key == kmsg.Fetch && version < 16 { // kmsg would write addresses there, but a broker does not (KIP-951).
				continue
			}
			answer := key.Response()
			fillHosts(reflect.ValueOf(answer).Elem())
			if answer.SetVersion(version); key == kmsg.Produce || isRewritten(key) {
				b.readdress(answer)
			}
			if strings.Contains(string(answer.AppendTo(nil)), "real-broker") {
				t.Errorf("version %d of %s keeps a broker's address", version, key.Name())
			}
		}
	}
}
