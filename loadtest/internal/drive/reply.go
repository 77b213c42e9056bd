package drive

import "bytes"

// Replies are searched, not parsed, since parsing them would cost as much as the
// server's own work. That is sound for compact JSON: inside a string a quote is
// escaped, so none of the texts looked for can occur there.

// restProxyStart begins a reply in REST Proxy's protocol, which has no counts.
const restProxyStart = `{"offsets":[`

// isReply reports whether a body is the answer to records, in either protocol.
func isReply(body []byte) bool {
	return bytes.HasPrefix(body, []byte(restProxyStart)) || after(body, `"counts":{`) != nil
}

// replyCounts reads {"counts":{"accepted":98,"dead_lettered":2}}.
func replyCounts(reply []byte) (accepted, deadLettered int64) {
	if bytes.HasPrefix(reply, []byte(restProxyStart)) {
		return int64(bytes.Count(reply, []byte(`"error_code":null`))), 0
	}
	counts, _, _ := bytes.Cut(after(reply, `"counts":{`), []byte("}"))
	accepted, _ = number(after(counts, `"accepted":`))
	deadLettered, _ = number(after(counts, `"dead_lettered":`))
	return accepted, deadLettered
}

// eachPlace reports where the reply's results say that records were written.
// A Place's Record is its index in the request.
func eachPlace(reply []byte, visit func(Place)) {
	if bytes.HasPrefix(reply, []byte(restProxyStart)) {
		eachOffset(reply, visit)
		return
	}
	for rest := after(reply, `"index":`); rest != nil; rest = after(rest, `"index":`) {
		place := Place{Count: 1}
		var index, partition int64
		index, rest = number(rest)
		switch rest = after(rest, `"status":"`); {
		case bytes.HasPrefix(rest, []byte(`accepted"`)):
			partition, rest = number(after(rest, `"partition":`))
			place.Offset, rest = number(after(rest, `"offset":`))
		case bytes.HasPrefix(rest, []byte(`dead_lettered"`)):
			place.Dead = true // its id is time-partition-offset
			partition, rest = number(after(after(rest, `"dead_letter":"`), "-"))
			place.Offset, rest = number(after(rest, "-"))
		default:
			continue
		}
		if rest != nil {
			place.Record, place.Partition = int32(index), int32(partition)
			visit(place)
		}
	}
}

// eachOffset is eachPlace for REST Proxy's protocol, which lists every record in order.
func eachOffset(reply []byte, visit func(Place)) {
	const start = `{"partition":`
	for index, rest := int32(0), after(reply, start); rest != nil; index, rest = index+1, after(rest, start) {
		if !bytes.HasPrefix(rest, []byte("null")) {
			partition, _ := number(rest)
			offset, _ := number(after(rest, `"offset":`))
			visit(Place{Offset: offset, Partition: int32(partition), Record: index, Count: 1})
		}
	}
}

// after returns nil if text lacks mark.
func after(text []byte, mark string) []byte {
	_, rest, _ := bytes.Cut(text, []byte(mark))
	return rest
}

func number(text []byte) (value int64, rest []byte) {
	for len(text) > 0 && '0' <= text[0] && text[0] <= '9' {
		value, text = value*10+int64(text[0]-'0'), text[1:]
	}
	return value, text
}
