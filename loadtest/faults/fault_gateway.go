package main

import (
	"context"
)

// gatewayFaults strike a gateway's process, its producers' connections or its registry.
var gatewayFaults = []fault{
	{"kill-gateway", "requests unanswered", killGateway},
	{"stop-gateway", "drain", stopGateway},
	{"drop-replies", "replies dropped", dropReplies},
	{"registry-down", "connections refused", registryDown},
	{"cold-start", "connections to the registry refused", coldStart},
}

// killGateway strikes while Kafka has one of the gateway's writes in hand.
func killGateway(ctx context.Context, r *rig, replica int) (int64, error) {
	g := r.fleet.replicas[replica].current.Load()
	if err := awaitWrite(ctx, r.fleet.replicas[replica].kafka); err != nil {
		return 0, err
	}
	unanswered := since(g.unanswered.Load)
	g.ending.Store(true)
	g.front.Refuse(true) // its port is about to be anybody's
	g.process.Kill()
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
	if err := awaitWrite(ctx, r.fleet.replicas[replica].kafka); err != nil {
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
	front := r.fleet.replicas[replica].current.Load().front
	dropped := since(front.Dropped)
	front.DropReplies(true)
	defer front.DropReplies(false)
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
	err := meanwhile()
	if err == nil {
		err = r.awaitService(ctx, replica, r.load.ledger.nextNumber())
	}
	return refused(), err
}
