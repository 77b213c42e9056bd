package problem

import "net/http"

// The kinds that only the dead-letter routes give.
var (
	UnknownDeadLetter = Kind{"unknown-dead-letter", http.StatusNotFound, "The topic has no such dead letter", false}
	UnknownOffset     = Kind{"unknown-offset", http.StatusNotFound, "The topic holds no record at that offset", false}
	DeadLettersBusy   = Kind{"dead-letters-busy", http.StatusServiceUnavailable, "Another request is dealing with the same records", true}
)
