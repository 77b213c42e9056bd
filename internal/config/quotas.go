package config

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"strings"
	"time"
)

// Quota bounds what each producer that it matches may send to one replica.
type Quota struct {
	Producer         string        `yaml:"producer"`           // A name or a glob. The first entry that matches wins.
	RecordsPerSecond float64       `yaml:"records_per_second"` // For each producer on each replica. 0 is no bound.
	BytesPerSecond   float64       `yaml:"bytes_per_second"`   // For each producer on each replica. 0 is no bound.
	Burst            time.Duration `yaml:"burst"`              // For how long an unused allowance is saved up. 0 means 1s.
}

// BurstSeconds returns Burst, or its default.
func (q *Quota) BurstSeconds() float64 { return cmp.Or(q.Burst, time.Second).Seconds() }

func (q *Quota) matches(producer string) bool {
	matched, _ := path.Match(hideSlashes(q.Producer), hideSlashes(producer)) // the pattern was checked at load
	return matched || q.Producer == producer
}

// QuotaOf returns the first quota that matches a producer, or nil.
func (c *Config) QuotaOf(producer string) *Quota {
	for i := range c.Quotas {
		if c.Quotas[i].matches(producer) {
			return &c.Quotas[i]
		}
	}
	return nil
}

func (f *file) checkQuotas(quotas []Quota) {
	for i := range quotas {
		quota, key := &quotas[i], fmt.Sprintf("quotas[%d]", i)
		if _, err := path.Match(quota.Producer, ""); err != nil || quota.Producer == "" {
			f.report(key+".producer", "must be a producer's name, or a glob")
		} else if earlier := shadowing(quotas[:i], quota.Producer); earlier != nil {
			f.report(key+".producer", "is never used, because %q comes earlier and the first match wins", earlier.Producer)
		}
		f.checkRate(key+".records_per_second", quota.RecordsPerSecond)
		f.checkRate(key+".bytes_per_second", quota.BytesPerSecond)
		atLeast(f, key+".burst", quota.Burst, 0)
	}
}

// shadowing returns an earlier entry that matches every producer that pattern does. It finds only the simple cases.
func shadowing(earlier []Quota, pattern string) *Quota {
	isName := !strings.ContainsAny(pattern, `*?[\`)
	for i := range earlier {
		if quota := &earlier[i]; quota.Producer == "*" || quota.Producer == pattern || isName && quota.matches(pattern) {
			return quota
		}
	}
	return nil
}

func (f *file) checkRate(key string, rate float64) {
	const least = 0.001
	if math.IsNaN(rate) || math.IsInf(rate, 0) || rate != 0 && rate < least {
		f.report(key, "must be at least %v, or 0 for no bound", least)
	}
}
