package config

import (
	"strings"
	"testing"
)

func TestLimitsTimeoutsAndQuotasThatCannotWork(t *testing.T) {
	for text, saying := range map[string]string{
		`limits: {in_flight_bytes: 1000}`:                     "limits.in_flight_bytes",
		`limits: {connections: 0}`:                            "limits.connections",
		`timeouts: {idle: 0s}`:                                "timeouts.idle",
		`timeouts: {read: 5s}`:                                "timeouts.read",
		`timeouts: {write: 65s}`:                              "must be over 1m10s",
		`quotas: [{records_per_second: 1}]`:                   "quotas[0].producer",
		`quotas: [{producer: "["}]`:                           "quotas[0].producer",
		`quotas: [{producer: a, bytes_per_second: -1}]`:       "quotas[0].bytes_per_second",
		`quotas: [{producer: a, records_per_second: .nan}]`:   "quotas[0].records_per_second",
		`quotas: [{producer: a, burst: -1s}]`:                 "quotas[0].burst",
		`quotas: [{producer: "shop-*"}, {producer: shop-eu}]`: "is never used",
		`quotas: [{producer: "shop?"}, {producer: "shop*"}]`:  "",
	} {
		_, err := Parse("test.yaml", []byte("auth: {disabled: true}\n"+text), Default())
		if (err == nil) != (saying == "") || err != nil && !strings.Contains(err.Error(), saying) {
			t.Errorf("%s: got %v, want %q", text, err, saying)
		}
	}
}
