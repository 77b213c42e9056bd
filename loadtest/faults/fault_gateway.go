package main

import (
	"context"
	"time"
)

// gatewayFaults strike a gateway's process, its producers' connections or its registry.
var gatewayFaults = []fault{
	{"kill-gateway", "requests unanswered", killGateway},
	{"stop-gateway", "drain", stopGateway},
	{"drop-replies", "replies dropped", dropReplies},
	registryOutage,
	{"cold-start", "connections to the registry refused", coldStart},
}

var registryOutage = fault{"registry-down", "connections refused", registryDown}

// outagesPerRound is how many of them take the registry away. spareOutages is how many more may follow the schedule.
const outagesPerRound, spareOutages = 2, 10

// awaitWrites waits for a native producer's batch, and then for one of the gateway's own writes.
func (r *replica) awaitWrites(ctx context.Context) error {
	if err := awaitEvery(ctx, time.Millisecond, "a native batch is in flight", func() bool { return r.tap.Writing.Load() > 0 }); err != nil {
		return err
	}
	return awaitWrite(ctx, r.kafka)
}

// killGateway strikes while Kafka has one of the gateway's writes in hand. The answers to
// native producers are kept back until then, so that they have batches unanswered too.
func killGateway(ctx context.Context, r *rig, replica int) (int64, error) {
	g, tap := r.fleet.replicas[replica].current.Load(), &r.fleet.replicas[replica].tap
	tap.MuteAcks.Store(true)
	if err := r.fleet.replicas[replica].awaitWrites(ctx); err != nil {
		return 0, err
	}
	unanswered := since(g.unanswered.Load)
	g.killed.Store(true)
	g.ending.Store(true)
	g.front.Refuse(true) // its port is about to be anybody's
	g.process.Kill()
	tap.MuteAcks.Store(false)
	// As with a load balancer, producers go elsewhere only once a request has failed.
	if err := awaitHarm(ctx, unanswered); err != nil {
		return 0, err
	}
	g.retired.Store(true)
	err := r.fleet.start(ctx, replica)
	return unanswered(), err
}

// stopGateway is one step of a rolling upgrade.
func stopGateway(ctx context.Context, r *rig, replica int) (int64, error) {
	g := r.fleet.replicas[replica].current.Load()
	if err := r.fleet.replicas[replica].awaitWrites(ctx); err != nil {
		return 0, err
	}
	g.ending.Store(true)
	g.retired.Store(true)
	err := g.process.Stop(patience)
	g.front.Refuse(true)
	if err != nil {
		return 0, err
	}
	return 1, r.fleet.start(ctx, replica)
}

func dropReplies(ctx context.Context, r *rig, replica int) (int64, error) {
	front, tap := r.fleet.replicas[replica].current.Load().front, &r.fleet.replicas[replica].tap
	dropped, droppedNative := since(front.Dropped), since(tap.Dropped.Load)
	front.DropReplies(true)
	defer front.DropReplies(false)
	tap.DropAcks.Store(true)
	defer tap.DropAcks.Store(false)
	if err := awaitHarm(ctx, droppedNative); err != nil {
		return 0, err
	}
	return r.holdAfterHarm(ctx, dropped)
}

// registryDown checks that a running gateway serves without the registry.
func registryDown(ctx context.Context, r *rig, replica int) (int64, error) {
	return withoutRegistry(ctx, r, replica, func() error { return nil })
}

// coldStart checks that a new gateway does too, from the schemas kept in Kafka.
func coldStart(ctx context.Context, r *rig, replica int) (int64, error) {
	return withoutRegistry(ctx, r, replica, func() error {
		_, err := killGateway(ctx, r, replica)
		return err
	})
}

func withoutRegistry(ctx context.Context, r *rig, replica int, meanwhile func() error) (int64, error) {
	refused := since(r.registry.Refused)
	r.registry.Refuse(true)
	defer r.registry.Refuse(false)
	r.registry.Cut()
	if _, err := r.holdAfterHarm(ctx, refused); err != nil {
		return 0, err
	}
	if err := meanwhile(); err != nil {
		return 0, err
	}
	// The gateway cannot judge records of a version that it has not cached, so it must make their producers wait.
	refusedNative := since(func() int64 { return r.load.nativeHarm()[refusedForRegistry] })
	r.load.olderID.Store(int64(r.names.olderIDs[r.outages]))
	defer r.load.olderID.Store(0)
	r.outages++
	err := r.awaitService(ctx, replica, r.load.ledger.nextNumber())
	if err == nil {
		err = awaitHarm(ctx, refusedNative)
	}
	return refused(), err
}
