// Package reject holds what becomes of invalid records: the policies, and the
// format of a dead letter. It does no I/O.
package reject

// Policy is a topic's on_invalid setting.
type Policy string

// The policies.
const (
	// PolicyReject writes nothing, and tells the producer what to fix.
	PolicyReject Policy = "reject"
	// PolicyDeadLetter writes valid records to the topic, and invalid ones to
	// its dead-letter topic.
	PolicyDeadLetter Policy = "dead_letter"
	// PolicyDrop writes valid records, and counts and throws away invalid ones.
	PolicyDrop Policy = "drop"
	// PolicyHalt rejects like PolicyReject, and then stops the topic, or the
	// producer, until an operator resumes it.
	PolicyHalt Policy = "halt"
	// PolicyObserve writes invalid records to the topic too, with a header that marks
	// them. It dead-letters those that cannot be encoded or are past a limit.
	PolicyObserve Policy = "observe"
)
