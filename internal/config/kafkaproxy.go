package config

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// KafkaProxy is the listener for Kafka's own protocol.
type KafkaProxy struct {
	Listen         string         `yaml:"listen"`          // The address that clients give as `bootstrap.servers`. It turns the proxy on.
	BrokerPorts    string         `yaml:"broker_ports"`    // A range such as `9193-9202`, with a port for each broker. With `tls`, leave it out to use one port and SNI.
	Advertise      string         `yaml:"advertise"`       // The host at which clients reach the gateway; with SNI, a port may follow. By default, that of `listen`.
	Plaintext      bool           `yaml:"plaintext"`       // Keeps TLS off on this listener, although `tls` is set.
	UnlistedTopics UnlistedTopics `yaml:"unlisted_topics"` // Writes to a topic that `topics` does not list: `pass` unchecked, or `refuse`.
}

// UnlistedTopics says what becomes of a Kafka client's write to a topic that has no entry.
type UnlistedTopics string

// The values of UnlistedTopics.
const (
	PassUnlisted   UnlistedTopics = "pass"
	RefuseUnlisted UnlistedTopics = "refuse"
)

// Enabled reports whether the gateway listens for Kafka clients.
func (p KafkaProxy) Enabled() bool { return p.Listen != "" }

// Ports returns the first of the brokers' ports, and how many there are. A first of 0 lets the
// system choose one port. A count of 0 means that there is no usable range.
func (p KafkaProxy) Ports() (first, count int) {
	from, to, isRange := strings.Cut(p.BrokerPorts, "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
	high, highErr := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
	if lowErr != nil || highErr != nil || high < low || low == 0 && high > 0 {
		return 0, 0
	}
	return int(low), int(high-low) + 1
}

// Advertised returns the host that clients are told to use, and a port if advertise has one.
func (p KafkaProxy) Advertised() (host, port string) {
	host, port, err := net.SplitHostPort(p.Advertise)
	if err != nil {
		host, _, _ = net.SplitHostPort(p.Listen) // It was checked at load.
		host = cmp.Or(p.Advertise, host)
	}
	return host, port
}

// KafkaProxyUsesTLS reports whether Kafka clients must connect with TLS.
func (c *Config) KafkaProxyUsesTLS() bool { return c.TLS.Enabled() && !c.KafkaProxy.Plaintext }

// IsOwnTopic reports whether only the gateway may write to a topic.
func (c *Config) IsOwnTopic(name string) bool {
	return strings.HasPrefix(name, c.Kafka.Prefix+".") || name == c.Alerts.Topic || c.Topics.IsDeadLetterTopic(name) || c.Topics.IsRetryTopic(name)
}

func (f *file) checkKafkaProxy(c *Config) {
	p := c.KafkaProxy
	oneOf(f, "kafka_proxy.unlisted_topics", p.UnlistedTopics, PassUnlisted, RefuseUnlisted)
	if !p.Enabled() {
		if p != Default().KafkaProxy {
			f.report("kafka_proxy.listen", "is required; remove kafka_proxy to turn the proxy off")
		}
		return
	}
	before := len(f.mistakes)
	if f.checkAddress("kafka_proxy.listen", p.Listen); len(f.mistakes) == before {
		f.checkBrokerPorts(c)
		f.checkAdvertised(c)
	}
	namesByCertificate := c.KafkaProxyUsesTLS() && len(c.Auth.Certificates) > 0
	if !c.Auth.Disabled && c.Kafka.SASL.Mechanism == "" && !namesByCertificate {
		f.report("kafka_proxy", "has no way to name its clients, since Kafka clients cannot send a key or token. "+
			"Use brokers with SASL and set kafka.sasl, or list the clients in auth.certificates, with TLS on this listener")
	}
}

func (f *file) checkBrokerPorts(c *Config) {
	const key, mostPorts = "kafka_proxy.broker_ports", 1000
	p := c.KafkaProxy
	first, count := p.Ports()
	for _, other := range [][2]string{{"kafka_proxy.listen", p.Listen}, {"listen", c.Listen}, {"metrics.listen", c.Metrics.Listen}} {
		_, text, _ := net.SplitHostPort(other[1])
		switch port, _ := strconv.Atoi(text); {
		case port == 0:
		case port >= first && port < first+count && count <= mostPorts:
			f.report(key, "must not include the port of %s", other[0])
		case other[1] == p.Listen && other[0] != "kafka_proxy.listen":
			f.report("kafka_proxy.listen", "must differ from %s", other[0])
		}
	}
	switch {
	case p.BrokerPorts == "" && !c.KafkaProxyUsesTLS():
		f.report(key, "is required without TLS: give a range such as 9193-9202, with a port for each broker")
	case p.BrokerPorts == "":
	case count == 0 || count > mostPorts:
		f.report(key, "must be a range of up to %d ports, such as 9193-9202", mostPorts)
	}
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]{0,230}[A-Za-z0-9])?$`)

func (f *file) checkAdvertised(c *Config) {
	const key = "kafka_proxy.advertise"
	p := c.KafkaProxy
	host, port := p.Advertised()
	ip, _ := netip.ParseAddr(host)
	number, _ := strconv.ParseUint(port, 10, 17)
	switch usesSNI := p.BrokerPorts == "" && c.KafkaProxyUsesTLS(); {
	case host == "" || ip.IsUnspecified():
		f.report(key, "must give the host at which clients reach the gateway; they cannot connect to %q", host)
	case !ip.IsValid() && !hostName.MatchString(host), port != "" && (number == 0 || number > 65535):
		f.report(key, "must be a host's name or address, such as gateway.example.com")
	case usesSNI && ip.IsValid():
		f.report(key, "must be a DNS name for SNI, where broker 1 is broker-1.<advertise>; or set kafka_proxy.broker_ports")
	case !usesSNI && port != "":
		f.report(key, "takes a port only with SNI; with broker_ports, clients are told those ports")
	}
}

func (c *Config) kafkaProxyWarnings() (warnings []string) {
	p := c.KafkaProxy
	if !p.Enabled() {
		return nil
	}
	if c.Kafka.TLS.CertFile != "" {
		warnings = append(warnings, "kafka_proxy does not present kafka.tls.cert_file for its clients, so brokers that require a certificate will refuse them")
	}
	switch {
	case isLoopbackAddress(p.Listen):
	case c.Kafka.SASL.Mechanism == "" && c.Auth.Disabled:
		warnings = append(warnings, "Kafka asks for no sign-in, so anyone who can reach "+p.Listen+" can use the whole cluster")
	case !c.KafkaProxyUsesTLS():
		warnings = append(warnings, "kafka_proxy has no TLS, so clients' passwords and records reach "+p.Listen+" in the clear")
	}
	return warnings
}
