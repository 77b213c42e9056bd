package config

import (
	"strings"
	"testing"
)

func TestKafkaProxySettings(t *testing.T) {
	const (
		open  = "auth: {disabled: true}\n"
		keys  = "auth: {keys: [{name: a, role: operator, sha256: 5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9}]}\n"
		sasl  = "kafka: {sasl: {mechanism: PLAIN, username: u, password: p}}\n"
		tls   = "tls: {cert_file: c, key_file: k, client_ca_file: ca}\n"
		certs = tls + "auth: {certificates: [{name: a, cn: a, role: operator}]}\n"
		usual = "listen: '127.0.0.1:9192', broker_ports: 9193-9202"
	)
	for _, c := range []struct{ rest, proxy, mistake string }{
		{open, usual, ""},
		{open, "listen: '127.0.0.1:9192', broker_ports: 9193", ""},
		{open, "listen: '[::1]:0', broker_ports: 0", ""},
		{open, "listen: ':9192', broker_ports: 9193-9202, advertise: '::1'", ""},
		{open + tls, "listen: ':9192', advertise: 'kafka.example.com:443'", ""},
		{keys + sasl, usual, ""},
		{certs, usual, ""},
		{keys, usual, "no way to name its clients"},
		{certs, usual + ", plaintext: true", "no way to name its clients"},
		{open, "broker_ports: 9193-9202", "kafka_proxy.listen is required"},
		{open, "listen: '127.0.0.1:8080', broker_ports: 9193", "must differ from listen"},
		{open, "listen: '127.0.0.1:9192', broker_ports: 8079-8081", "must not include the port of listen"},
		{open, "listen: nowhere", "must be one host:port"},
		{open, "listen: '127.0.0.1:9192'", "is required without TLS"},
		{open, "listen: '127.0.0.1:9192', broker_ports: 9202-9193", "must be a range"},
		{open, "listen: '127.0.0.1:9192', broker_ports: 1-60000", "must be a range"},
		{open, "listen: '127.0.0.1:9192', broker_ports: 9192-9195", "must not include"},
		{open, "listen: '0.0.0.0:9192', broker_ports: 9193", "advertise must give the host"},
		{open, usual + ", advertise: 'gateway:9192'", "a port only with SNI"},
		{open, usual + ", advertise: 'http://gateway'", "must be a host's name"},
		{open + tls, "listen: '127.0.0.1:9192'", "must be a DNS name"},
		{open, usual + ", unlisted_topics: drop", "must be one of"},
	} {
		_, err := Parse("gateway.yaml", []byte(c.rest+"kafka_proxy: {"+c.proxy+"}"), Default())
		if (err == nil) != (c.mistake == "") || err != nil && !strings.Contains(err.Error(), c.mistake) {
			t.Errorf("%s%s: got %v, want %q", c.rest, c.proxy, err, c.mistake)
		}
	}
}
