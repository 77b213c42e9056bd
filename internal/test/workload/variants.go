package workload

import (
	"bytes"
	"regexp"
	"slices"
)

// mistakes are what producers really get wrong. Each makes an order invalid
// under all three schemas.
var mistakes = []struct{ find, put string }{
	{`"quantity":\d+`, `"quantity":"two"`}, // in every item, so several violations
	{`"status":"\w+"`, `"status":"REFUNDED"`},
	{`"currency":`, `"curency":`},
	{`"total":(\d+)\.?(\d*)`, `"total":"$1,$2 EUR"`},
	{`"created_at":\d+`, `"created_at":"25/12/2026 14:03"`},
	{`"customer":\{"id":(\d+)[^}]*\}`, `"customer":$1`},
	{`"labels":`, `"debug":true,"labels":`},
	{`"quantity":(\d+)(,"price":[\d.]+\}\])`, `"quantity":$1.5$2`},
	{`"email":("[^"]*"),"country":"\w+"`, `"e_mail":$1,"country":49`},
	{`"labels":.*`, `"labels":{"chan`}, // cut short, so not JSON
}

// InvalidOrders returns the orders with every nth made invalid, by ten kinds of mistake in turn.
func InvalidOrders(n int) [][]byte {
	orders := Orders()
	for i := 0; i < len(orders); i += n {
		mistake := mistakes[i/n%len(mistakes)]
		orders[i] = regexp.MustCompile(mistake.find).ReplaceAll(orders[i], []byte(mistake.put))
	}
	return orders
}

// LargeOrders returns valid orders of about ten times the size, grown by more items.
func LargeOrders() [][]byte {
	orders := Orders()
	for i, order := range orders {
		start := bytes.Index(order, []byte(`"items":[`)) + len(`"items":[`)
		items, _, _ := bytes.Cut(order[start:], []byte("]"))
		more := slices.Concat(items, []byte(","))
		times := (9*len(order) + len(more)/2) / len(more)
		orders[i] = slices.Concat(order[:start], bytes.Repeat(more, times), order[start:])
	}
	return orders
}
