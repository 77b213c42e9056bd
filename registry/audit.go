package registry

import (
	"math/rand/v2"
	"time"
)

// auditsPerRefresh paces the audit: one request a second at the default refresh.
const auditsPerRefresh = 30

// auditUntilClosed checks the saved facts that this cache does not hold, and so
// does not refresh. Without it, a version that nobody uses would stay in the
// backup after its deletion. The order is random so that replicas share the work.
func (c *Cache) auditUntilClosed() {
	for c.waitFor(time.After(c.refresh)) {
		names := c.backup.names(layoutPrefix)
		rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			if !c.needsAudit(name) {
				continue
			}
			if !c.waitFor(time.After(c.refresh/auditsPerRefresh)) || c.client.health.outage() != nil {
				break
			}
			c.audit(key{subject: name.subject, number: name.number})
		}
	}
}

func (c *Cache) needsAudit(name savedName) bool {
	if name.last != "" && name.last != latestName || c.entryFor(key{subject: name.subject, number: name.number}) != nil {
		return false
	}
	latest, cached := c.entries.get(key{subject: name.subject})
	return !cached || latest.answer.Load().latestNumber() != name.number
}

// audit compiles only what may have changed.
func (c *Cache) audit(k key) {
	asked := time.Now()
	d, err := c.client.document(c.lifetime, laneSpare, k)
	var version *Version
	if err == nil {
		if c.backup.holds(k, d) {
			return
		}
		version, err = c.versionOf(k, d)
	}
	c.backup.note(k, version, err, asked)
}

func (b backup) holds(k key, d *document) bool {
	p := pin{d.number, d.id}
	if k.isLatest() {
		if latest, _ := b.latest(k.subject); latest != (savedLatest{Number: p.number, ID: p.id}) {
			return false
		}
	}
	saved, ok := loadSaved[savedVersion](b, versionName(k.subject, p))
	return ok && !saved.Floating && saved.document(p).sameSchema(d) && saved.document(p).sameRules(d)
}
