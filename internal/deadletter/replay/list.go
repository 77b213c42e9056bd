package replay

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/access"
)

const (
	// pageBytes bounds the stored bytes of a page's letters, but for its last.
	pageBytes = 4 << 20
	// pageScanBytes bounds what is read in search of them.
	pageScanBytes = 32 << 20
)

// Page is some dead letters, oldest first.
type Page struct {
	Letters []*Letter
	// Cursor is empty at the end. A page may be short, even empty, and have one.
	Cursor string
}

// List returns at most limit of the dead letters that a scope has on a topic, from a cursor on.
func (s *Service) List(ctx context.Context, scope access.Scope, topic string, filter Filter, cursor string, limit int) (Page, error) {
	from, sc, err := s.open(ctx, topic, filter, cursor)
	if err != nil {
		return Page{}, err
	}
	var page Page
	for size := 0; len(page.Letters) < limit && size < pageBytes && sc.spent < pageScanBytes; {
		letter, err := sc.next(ctx)
		if err != nil {
			return Page{}, err
		}
		if letter == nil {
			break
		}
		if from.shows(scope, letter) && filter.matches(letter) {
			page.Letters, size = append(page.Letters, letter), size+letter.size
		}
	}
	page.Cursor = sc.cursor()
	return page, nil
}

// Letters yields all that List would give an operator, page after page, and stops
// after an error. Only ctx and the caller bound its work.
func (s *Service) Letters(ctx context.Context, topic string, filter Filter) iter.Seq2[*Letter, error] {
	return func(yield func(*Letter, error) bool) {
		from, sc, err := s.open(ctx, topic, filter, "")
		for err == nil {
			var letter *Letter
			if letter, err = sc.next(ctx); letter == nil {
				break
			}
			if from.owner(letter) == topic && filter.matches(letter) && !yield(letter, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s *Service) open(ctx context.Context, topic string, filter Filter, cursor string) (source, *scan, error) {
	from, topicErr := s.source(topic)
	start, cursorErr := parseCursor(cursor)
	if err := cmp.Or(topicErr, filter.check(), cursorErr); err != nil {
		return source{}, nil, err
	}
	if err := s.sync(ctx); err != nil {
		return source{}, nil, err
	}
	sc, err := s.newScan(ctx, from.queue, cmp.Or(filter.State, Open), start)
	if err == nil && start == nil && !filter.Since.IsZero() {
		err = s.skipOlder(ctx, sc, filter.Since)
	}
	return from, sc, err
}

// Event is a step in a dead letter's history.
type Event struct {
	// Action is dead_lettered, replayed or discarded.
	Action string
	Time   time.Time
	By     string
	Reason string
	// Patch is the JSON Patch of a replay. Corrected says that it was given a new value instead.
	Patch     jsontext.Value
	Corrected bool
	Written   *Place
}

// Place is where a replayed record was written.
type Place struct {
	Topic     string
	Partition int
	Offset    int64
}

// Get returns a dead letter and its history, oldest event first.
func (s *Service) Get(ctx context.Context, scope access.Scope, topic, id string) (*Letter, []Event, error) {
	from, err := s.source(topic)
	if err != nil {
		return nil, nil, err
	}
	letter, err := s.find(ctx, from.queue, id)
	if err != nil {
		return nil, nil, err
	}
	if letter == nil || !from.shows(scope, letter) {
		return nil, nil, from.unknown(id)
	}
	if err := s.sync(ctx); err != nil {
		return nil, nil, err
	}
	standing, err := s.standing(ctx, from.queue, letter.at.partition)
	if err != nil {
		return nil, nil, err
	}
	letter.State = standing.state(letter.at.offset)
	arrival := Event{Action: "dead_lettered", Time: letter.Time, By: letter.Producer}
	return letter, append([]Event{arrival}, standing.history(letter.at.offset)...), nil
}
