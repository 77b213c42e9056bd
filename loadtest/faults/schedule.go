package main

import (
	"math/rand/v2"
	"slices"
)

// strike is a fault and its target.
type strike struct {
	*fault
	target int
}

// step is the faults that begin together. The next step waits for full recovery.
type step []strike

// faultKinds is how many faults a round has.
var faultKinds = len(brokerFaults) + len(networkFaults) + len(gatewayFaults)

// schedule has a round with every fault alone, if wanted, and then rounds in which
// every fault comes once, up to three at a time. It ends after o.faults faults.
func (o options) schedule() (steps []step) {
	random := rand.New(rand.NewPCG(uint64(o.seed), 0))
	var due []step
	if o.alone {
		for _, one := range slices.Concat(round(random)...) {
			due = append(due, step{one})
		}
	}
	for left := o.faults; left > 0; due = due[1:] {
		if len(due) == 0 {
			due = round(random)
		}
		next := due[0][:min(len(due[0]), left)]
		steps, left = append(steps, next), left-len(next)
	}
	return steps
}

// round deals the faults out so that a step has at most one of each family.
func round(random *rand.Rand) []step {
	steps := make([]step, max(len(brokerFaults), len(networkFaults), len(gatewayFaults)))
	brokers, networks, gateways := random.Perm(len(steps)), random.Perm(len(steps)), random.Perm(len(steps))
	for i := range steps {
		deal := func(family []fault, kind, target int) {
			if kind < len(family) {
				steps[i] = append(steps[i], strike{&family[kind], target})
			}
		}
		replica := random.IntN(replicaCount)
		deal(brokerFaults, brokers[i], 1+random.IntN(brokerCount))
		deal(networkFaults, networks[i], replica)
		// A gateway that starts cut off from Kafka gets no producers, and the cut would do no harm.
		deal(gatewayFaults, gateways[i], otherReplica(replica))
	}
	return steps
}
