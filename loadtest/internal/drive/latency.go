package drive

import (
	"math"
	"sync/atomic"
	"time"
)

// Latencies counts times from 1 µs to over an hour, to within half a percent.
type Latencies struct{ buckets [2300]atomic.Int64 }

var bucketWidth = math.Log(1.01)

func (l *Latencies) add(latency time.Duration) {
	bucket := math.Round(math.Log(max(1, float64(latency)/float64(time.Microsecond))) / bucketWidth)
	l.buckets[min(int(bucket), len(l.buckets)-1)].Add(1)
}

// Quantile returns the time that a share of requests, such as 0.99, did not exceed.
func (l *Latencies) Quantile(share float64) time.Duration {
	var total, seen int64
	for i := range l.buckets {
		total += l.buckets[i].Load()
	}
	for i := range l.buckets {
		if seen += l.buckets[i].Load(); seen > 0 && float64(seen) >= share*float64(total) {
			return time.Duration(math.Exp(float64(i)*bucketWidth) * float64(time.Microsecond))
		}
	}
	return 0
}
