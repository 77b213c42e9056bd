package registry

import "testing"

func TestAFloodNeitherGrowsATableNorEvictsWhatIsRead(t *testing.T) {
	var numbers table[int, int]
	const busy = -1
	numbers.put(busy, 7)
	for n := range 5 * tableLimit {
		numbers.put(n, n)
		if value, ok := numbers.get(busy); !ok || value != 7 {
			t.Fatalf("the item in use was gone after %d others", n)
		}
	}
	held := 0
	for range numbers.all {
		held++
	}
	if held != tableLimit || numbers.queue.Len() != tableLimit {
		t.Errorf("the table holds %d items and queues %d, want %d", held, numbers.queue.Len(), tableLimit)
	}
}
