package access

import (
	"crypto/x509"
	"slices"

	"schemagate/internal/config"
)

// certificates finds the first entry of auth.certificates that names a certificate.
type certificates struct {
	callers []*Caller
	// first has the position of the first entry for each name.
	first map[certificateName]int
}

// certificateName has either a common name or an alternative one.
type certificateName struct{ cn, san string }

func indexCertificates(entries []config.ClientCertificate) certificates {
	index := certificates{callers: make([]*Caller, len(entries)), first: map[certificateName]int{}}
	for i, entry := range slices.Backward(entries) {
		index.callers[i], index.first[certificateName{entry.CN, entry.SAN}] = newCaller(entry.Name, entry.Role, entry.Topics), i
	}
	return index
}

// holderOf returns nil if no entry names the certificate.
func (c certificates) holderOf(leaf *x509.Certificate) *Caller {
	first := len(c.callers)
	try := func(name certificateName) {
		if i, listed := c.first[name]; listed {
			first = min(first, i)
		}
	}
	try(certificateName{cn: leaf.Subject.CommonName})
	for _, name := range slices.Concat(leaf.DNSNames, leaf.EmailAddresses) {
		try(certificateName{san: name})
	}
	for _, uri := range leaf.URIs {
		try(certificateName{san: uri.String()})
	}
	if first == len(c.callers) {
		return nil
	}
	return c.callers[first]
}
