package demo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

type producer struct {
	name, topic string
	pause       time.Duration // between records, on average
	// record makes the producer's nth.
	record func(n int, badSpell bool) []byte
}

var producers = []producer{
	{"checkout", "orders", 400 * time.Millisecond, func(n int, _ bool) []byte { return []byte(order("A", n)) }},
	{"mobile-app", "orders", 300 * time.Millisecond, mobileOrder},
	{"storefront", "page-views", 200 * time.Millisecond, pageView},
	{"warehouse", "shipments", time.Second, shipment},
}

func oneOf(choices ...string) string { return choices[rand.N(len(choices))] }

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func order(series string, n int) string {
	return fmt.Sprintf(`{"order_id":"%s-%d","placed_at":%q,"currency":%q,"total":%d.%s,"items":[{"sku":%q,"quantity":%d}]}`,
		series, 2000+n, now(), oneOf("EUR", "EUR", "GBP", "USD"), 5+rand.N(120), oneOf("00", "50", "90"), oneOf("MUG-01", "TEA-07", "POT-02"), 1+rand.N(3))
}

// mobileOrder makes the mistakes of a hasty release, in four records of five.
func mobileOrder(n int, badSpell bool) []byte {
	text := order("M", n)
	if !badSpell {
		return []byte(text)
	}
	switch n % 5 {
	case 0, 2:
		text = strings.NewReplacer(`"quantity":`, `"quantity":"`, `}]`, `"}]`).Replace(text)
	case 1:
		text = strings.NewReplacer("EUR", "eur", "GBP", "gbp", "USD", "usd").Replace(text)
	case 3:
		text = strings.Replace(text, "order_id", "orderId", 1)
	}
	return []byte(text)
}

// pageView is now and then from a device that the schema has not heard of.
func pageView(n int, _ bool) []byte {
	device := oneOf("desktop", "phone", "phone", "tablet")
	if n%60 == 9 {
		device = "tv"
	}
	return fmt.Appendf(nil, `{"session_id":"%08x-52d4-4a7b-9c35-%012x","url":"https://shop.example/%s","viewed_at":%q,"device":%q,"language":%q,"load_ms":%d}`,
		rand.Uint32(), n/6, oneOf("", "mugs", "teas", "teapots", "cart"), now(), device, oneOf("de-DE", "en-GB", "fr"), 80+rand.N(900))
}

// shipment now and then has a date that was typed by hand.
func shipment(n int, _ bool) []byte {
	shipped := now()
	if n%45 == 3 {
		shipped = time.Now().Format("02/01/2006")
	}
	return fmt.Appendf(nil, `{"shipment_id":"S-%d","order_id":"A-%d","carrier":%q,"shipped_at":%q,"weight_grams":%d,"locker_id":"L-%d"}`,
		600+n, 2000+n, oneOf("POST", "POST", "COURIER"), shipped, 100+rand.N(2000), 1+rand.N(90))
}
