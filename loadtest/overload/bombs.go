package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"schemagate/validate"
)

// salvo is how many copies of a bomb are sent at once, after one alone has been timed.
const salvo = 16

// manyPaths is a record for the topic "branches" that uses up its step budget.
var manyPaths = strings.Repeat("[", 100) + "1" + strings.Repeat("]", 100)

// bomb is a request that is built to cost far more than its size.
type bomb struct {
	name string
	post
	// status and saying are those of its refusal.
	status int
	saying string
}

func (t *trial) newBombs() []bomb {
	const invalid, tooLarge, limit = http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge, `"code":"limit"`
	text := func(topic, record string) post { return post{path: recordsOf(topic), body: []byte(record)} }
	encoded := func(topic string, payload []byte) post {
		return post{path: recordsOf(topic), contentType: framed, body: append(validate.AppendFrame(nil, t.schemaIDs[topic]), payload...)}
	}
	manyHeaders := `{"value":{},"headers":{` + strings.Repeat(`"a":"",`, 999) + `"a":""}}`
	return []bomb{
		{"nesting 500,000 deep", text("items", strings.Repeat("[", 500_000)+strings.Repeat("]", 500_000)), invalid, limit},
		{"1 GiB in gzip", items("", 0).compressed("gzip", bytes.Repeat(gzipped(make([]byte, 8<<20)), 128)), tooLarge, "body_bytes"},
		{"1 GiB in zstd", items("", 0).compressed("zstd", zstdBomb()), tooLarge, "body_bytes"},
		{"2 million headers", post{path: "/v1/topics/items/batch", body: []byte(`{"records":[` + strings.Repeat(manyHeaders+",", 2000) + manyHeaders + "]}")}, tooLarge, "headers"},
		{"exponent of 999,999,999", text("items", `{"sku":"a","price":1e999999999}`), invalid, limit},
		{"Avro count of 2^62", encoded("nulls", append(binary.AppendVarint(nil, 1<<62), 0)), invalid, limit},
		{"anyOf with 2^100 paths", text("branches", manyPaths), invalid, "violations"},
		{"(a+)+ on 900 kB", text("patterns", `{"plain":"`+strings.Repeat("a", 900_000)+`!"}`), invalid, patternFault},
		{"(a+)+ after a lookahead", text("patterns", `{"lookahead":"`+strings.Repeat("a", 100)+`!"}`), invalid, patternFault},
		{"CEL with 10^12 turns", text("triples", "["+strings.Repeat("1,", 9999)+"1]"), invalid, limit},
		{"499,000 Protobuf messages", encoded("messages", append([]byte{0}, bytes.Repeat([]byte{0x0a, 0}, 499_000)...)), invalid, limit},
	}
}

// zstdBomb is a frame that asks for a 256 MiB window, and does not state its size.
func zstdBomb() []byte {
	const blocks, runOf128KiB, last = 8192, 128<<10<<3 | 1<<1, 1
	frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, (28 - 10) << 3}
	for range blocks - 1 {
		frame = binary.LittleEndian.AppendUint32(frame, runOf128KiB) // three bytes of header, and the zero to repeat
	}
	return binary.LittleEndian.AppendUint32(frame, runOf128KiB|last)
}

// patternFault may also be a 503, since matching is bounded by the clock and then gives no verdict.
const patternFault = `"code":"pattern"`

func (b bomb) isRefusal(got answer) bool {
	if b.saying == patternFault && got.turnedAway() {
		return strings.Contains(got.start, "took too long")
	}
	return got.status == b.status && strings.Contains(got.start, b.saying)
}

func (t *trial) sendBombs(ctx context.Context) {
	const row = "%-26s %7v %11v %12v %21v\n"
	fmt.Printf("\n"+row, "Bomb", "status", "refused in", "gateway CPU", fmt.Sprintf("peak MiB, %d at once", salvo))
	for _, b := range t.newBombs() {
		var (
			got        answer
			took, used time.Duration
		)
		peak := t.metered(b.name, func() {
			used = t.cpuTimeOf(func() {
				started := time.Now()
				got, took = b.send(ctx, t.gateway.URL), time.Since(started)
			})
			t.sendSalvo(ctx, b)
		})
		if !b.isRefusal(got) {
			t.miss("%s: got %d %s", b.name, got.status, got.start)
		} else if took > longestRefusal {
			t.miss("%s: the refusal took %v", b.name, took)
		}
		fmt.Printf(row, b.name, got.status, took.Round(time.Millisecond), used.Round(time.Millisecond), peak)
	}
	t.await(ctx, "the gateway did not recover from the bombs", func() bool { return t.isAtRest(ctx) })
}

func (t *trial) sendSalvo(ctx context.Context, b bomb) {
	var copies sync.WaitGroup
	for range salvo {
		copies.Go(func() {
			// A body that is refused unread may see its connection closed first.
			if got := b.send(ctx, t.gateway.URL); !b.isRefusal(got) && !got.turnedAway() && got.status != 0 {
				t.miss("%s, %d at once: got %d %s", b.name, salvo, got.status, got.start)
			}
		})
	}
	copies.Wait()
}
