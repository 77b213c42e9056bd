package drive

// Written is what a server has acknowledged for one topic.
type Written struct {
	Accepted, DeadLettered int64
	// Places is empty for a server that gives no offsets.
	Places []Place
}

// Place says that Count records, from Load.Records[Record] on, were written one
// after another from Offset on.
type Place struct {
	Offset                   int64
	Partition, Record, Count int32
	// Dead means in the dead-letter topic.
	Dead bool
}

func (w *Written) note(load *Load, r *request, reply []byte, accepted, deadLettered int64) {
	w.Accepted += accepted
	w.DeadLettered += deadLettered
	if !load.KeepPlaces {
		return
	}
	eachPlace(reply, func(place Place) {
		place.Record = (int32(r.firstRecord) + place.Record) % int32(len(load.Records))
		if n := len(w.Places); n > 0 && w.Places[n-1].following() == place {
			w.Places[n-1].Count++
		} else {
			w.Places = append(w.Places, place)
		}
	})
}

func (p Place) following() Place {
	return Place{Offset: p.Offset + int64(p.Count), Partition: p.Partition, Record: p.Record + p.Count, Count: 1, Dead: p.Dead}
}

// Written returns what all runs so far have had acknowledged, by topic.
func (d *Driver) Written() map[string]Written {
	all := map[string]Written{}
	for i, topic := range d.load.Topics {
		var sum Written
		for _, w := range d.workers {
			sum.Accepted += w.written[i].Accepted
			sum.DeadLettered += w.written[i].DeadLettered
			sum.Places = append(sum.Places, w.written[i].Places...)
		}
		all[topic] = sum
	}
	return all
}
