package config

// Quota bounds what each producer that it matches may send to one replica.
type Quota struct{}

func (f *file) checkQuotas([]Quota) {}
