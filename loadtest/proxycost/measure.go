package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"schemagate/internal/kafka"
	"schemagate/loadtest/internal/orders"
	"schemagate/validate"
)

const (
	// A checked record may cost mostExtraCPU more than a relayed one, or mostTimes as much, whichever is more.
	mostExtraCPU, mostTimes = 1500 * time.Nanosecond, 2
	mostAddedLatency        = time.Millisecond
	// mostGrowth is the last period's peak of memory, as a multiple of the second's.
	mostGrowth = 1.1

	rounds, roundTime = 5, time.Second
	batchRecords      = 100
)

// flood has so many connections publish, each with a pause between its requests, until stop returns. It counts the requests.
func (r *rig) flood(ctx context.Context, frames [][]byte, connections int, pause time.Duration, stop func(context.Context)) (int64, error) {
	var (
		sent    atomic.Int64
		stopped atomic.Bool
	)
	all, ctx := errgroup.WithContext(ctx)
	for i := range connections {
		all.Go(func() error {
			kafka.Pause(ctx, pause*time.Duration(i)/time.Duration(connections))
			p, err := connect(ctx, r.proxy)
			for ; err == nil && !stopped.Load(); time.Sleep(pause) {
				err = p.publish(frames)
				sent.Add(1)
			}
			return err
		})
	}
	stop(ctx)
	stopped.Store(true)
	err := all.Wait()
	return sent.Load(), err
}

func (r *rig) cpuEach(ctx context.Context, frames [][]byte, records int) (time.Duration, error) {
	const connections = 8
	before, beforeErr := r.gateway.CPUTime()
	sent, err := r.flood(ctx, frames, connections, 0, func(ctx context.Context) { kafka.Pause(ctx, roundTime) })
	after, afterErr := r.gateway.CPUTime()
	return (after - before) / time.Duration(max(sent, 1)*int64(records)), errors.Join(beforeErr, err, afterErr)
}

// measureCPU holds only uncompressed batches to the bound. A relay does not decompress, so the others are for information.
func (r *rig) measureCPU(ctx context.Context) (held bool, _ error) {
	const row = "%-9s %8v %-6s %10v %10v %10v %6v  %s\n"
	fmt.Printf(row, "CPU each", "a batch", "codec", "relayed", "checked", "more", "times", "")
	held = true
	for _, schema := range orders.Schemas {
		for _, shape := range []struct {
			records int
			name    string
			codec   kgo.CompressionCodec
		}{{1, "none", kgo.NoCompression()}, {batchRecords, "none", kgo.NoCompression()}, {batchRecords, "lz4", kgo.Lz4Compression()}, {batchRecords, "zstd", kgo.ZstdCompression()}} {
			type round struct{ relayed, checked time.Duration }
			all, values := make([]round, rounds), r.values[schema.Format]
			for i := range all {
				var relayErr, checkErr error
				all[i].relayed, relayErr = r.cpuEach(ctx, requests(unlisted, values, shape.records, shape.codec), shape.records)
				all[i].checked, checkErr = r.cpuEach(ctx, requests(topicOf(schema.Format), values, shape.records, shape.codec), shape.records)
				if err := errors.Join(relayErr, checkErr); err != nil {
					return false, err
				}
			}
			slices.SortFunc(all, func(a, b round) int { return cmp.Compare(a.checked-a.relayed, b.checked-b.relayed) })
			median, verdict := all[rounds/2], "met"
			if median.checked > max(median.relayed+mostExtraCPU, mostTimes*median.relayed) {
				verdict, held = "over", held && shape.name != "none"
			}
			times := fmt.Sprintf("%.2f", median.checked.Seconds()/median.relayed.Seconds())
			fmt.Printf(row, schema.Format, shape.records, shape.name, median.relayed, median.checked, median.checked-median.relayed, times, verdict)
		}
	}
	return held, nil
}

// measureLatency publishes straight to the broker and through the gateway, in turns.
func (r *rig) measureLatency(ctx context.Context) (held bool, _ error) {
	const row, publishes = "%-9s %8v %10v %10v %10v\n", 3000
	fmt.Printf("\n"+row, "Median", "a batch", "direct", "checked", "added")
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	direct, directErr := connect(ctx, r.broker)
	proxied, proxiedErr := connect(ctx, r.proxy)
	if err := errors.Join(directErr, proxiedErr); err != nil {
		return false, err
	}
	held = true
	for _, schema := range orders.Schemas {
		for _, records := range []int{1, batchRecords} {
			frames, times := requests(topicOf(schema.Format), r.values[schema.Format], records, kgo.NoCompression()), map[*publisher][]time.Duration{}
			for range publishes {
				for _, p := range []*publisher{direct, proxied} {
					began := time.Now()
					if err := p.publish(frames); err != nil {
						return false, err
					}
					times[p] = append(times[p], time.Since(began).Round(time.Microsecond))
				}
			}
			median := func(p *publisher) time.Duration { return slices.Sorted(slices.Values(times[p]))[publishes/2] }
			fmt.Printf(row, schema.Format, records, median(direct), median(proxied), median(proxied)-median(direct))
			held = held && median(proxied)-median(direct) < mostAddedLatency
		}
	}
	return held, nil
}

// measureMemory lets the first period pass, in which the connections are made. It leaves the processor
// some room, since otherwise the peaks would follow the length of the queue.
func (r *rig) measureMemory(ctx context.Context) (held bool, _ error) {
	const connections, pause, periods, period = 1000, 500 * time.Millisecond, 6, 10 * time.Second
	var peaks []uint64
	frames := requests(topicOf(validate.JSONSchema), r.values[validate.JSONSchema], batchRecords, kgo.NoCompression())
	sent, err := r.flood(ctx, frames, connections, pause, func(ctx context.Context) {
		for range periods {
			peak := r.gateway.WatchMemory()
			kafka.Pause(ctx, period)
			peaks = append(peaks, peak()>>20)
		}
	})
	fmt.Printf("\n%d connections sent %d records. The peak in each %v, in MiB: %v\n", connections, sent*batchRecords, period, peaks)
	return float64(peaks[periods-1]) <= mostGrowth*float64(peaks[1]), err
}
