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

	list listIndex[Patterns]
}

// BurstSeconds returns Burst, or its default.
func (q *Quota) BurstSeconds() float64 { return cmp.Or(q.Burst, time.Second).Seconds() }

// QuotaOf returns the first quota that matches a producer, or nil.
func (c *Config) QuotaOf(producer string) *Quota {
	if len(c.Quotas) == 0 {
		return nil
	}
	if i, found := c.quotaIndex().First(hideSlashes(producer)); found {
		return &c.Quotas[i]
	}
	return nil
}

func (c *Config) quotaIndex() *Patterns {
	if c.Quotas[0].list.fits(len(c.Quotas)) {
		return c.Quotas[0].list.index
	}
	return c.newQuotaIndex()
}

func (c *Config) newQuotaIndex() *Patterns {
	index := new(Patterns)
	for i := range c.Quotas {
		index.addProducer(c.Quotas[i].Producer, i)
	}
	return index
}

func (f *file) checkQuotas(c *Config) {
	for i := range c.Quotas {
		quota, key := &c.Quotas[i], fmt.Sprintf("quotas[%d]", i)
		if _, err := path.Match(quota.Producer, ""); err != nil || quota.Producer == "" {
			f.report(key+".producer", "must be a producer's name, or a glob")
		} else if earlier := c.shadowing(i); earlier != nil {
			f.report(key+".producer", "is never used, because %q comes earlier and the first match wins", earlier.Producer)
		}
		f.checkRate(key+".records_per_second", quota.RecordsPerSecond)
		f.checkRate(key+".bytes_per_second", quota.BytesPerSecond)
		atLeast(f, key+".burst", quota.Burst, 0)
	}
}

// shadowing returns an earlier entry that matches every producer that a quota does. It finds only the simple cases.
func (c *Config) shadowing(position int) *Quota {
	index, pattern := c.quotaIndex(), hideSlashes(c.Quotas[position].Producer)
	first := index.names[pattern]
	if !strings.ContainsAny(pattern, `*?[\`) {
		first, _ = index.First(pattern)
	} else if everyone, listed := index.names["*"]; listed {
		first = min(first, everyone)
	}
	if first == position {
		return nil
	}
	return &c.Quotas[first]
}

func (f *file) checkRate(key string, rate float64) {
	const least = 0.001
	if math.IsNaN(rate) || math.IsInf(rate, 0) || rate != 0 && rate < least {
		f.report(key, "must be at least %v, or 0 for no bound", least)
	}
}
