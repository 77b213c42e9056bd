package main

import (
	"context"
	"math/rand/v2"
	"time"

	"schemagate/loadtest/faults/internal/proxy"
)

// networkFaults strike between one gateway and all the brokers.
var networkFaults = []fault{
	{"cut-connections", "connections cut", cutConnections},
	{"isolate-gateway", "connections refused", isolateGateway},
	{"delay", "requests delayed", delay},
	{"drop-acks", "acknowledgements dropped", dropAcks},
	{"mute-acks", "acknowledgements dropped", muteAcks},
	{"late-writes", "writes delivered late", lateWrites},
}

func cutConnections(ctx context.Context, r *rig, replica int) (cut int64, err error) {
	kafka := r.fleet.replicas[replica].kafka
	for end := time.Now().Add(r.hold); err == nil && (cut == 0 || time.Now().Before(end)); {
		if err = awaitWrite(ctx, kafka); err == nil {
			cut += kafka.Cut()
			err = sleep(ctx, rand.N(200*time.Millisecond))
		}
	}
	return cut, err
}

func awaitWrite(ctx context.Context, kafka *proxy.Kafka) error {
	return awaitEvery(ctx, time.Millisecond, "a write is in flight", func() bool { return kafka.Writing.Load() > 0 })
}

func isolateGateway(ctx context.Context, r *rig, replica int) (int64, error) {
	kafka := r.fleet.replicas[replica].kafka
	refused := since(kafka.Refused)
	kafka.Refuse(true)
	defer kafka.Refuse(false)
	kafka.Cut()
	if err := awaitHarm(ctx, refused); err != nil {
		return 0, err
	}
	err := r.outlastDelivery(ctx, failed)
	return refused(), err
}

func delay(ctx context.Context, r *rig, replica int) (int64, error) {
	kafka := r.fleet.replicas[replica].kafka
	delayed := since(kafka.Delayed.Load)
	kafka.Set(proxy.Trouble{Delay: 500 * time.Millisecond})
	defer kafka.Set(proxy.Trouble{})
	return r.holdAfterHarm(ctx, delayed)
}

// dropAcks makes the gateway send again what Kafka already has.
func dropAcks(ctx context.Context, r *rig, replica int) (int64, error) {
	kafka := r.fleet.replicas[replica].kafka
	dropped, droppedNative := since(kafka.LostAcks.Load), since(kafka.Native.LostAcks.Load)
	kafka.Set(proxy.Trouble{DropAcks: true})
	defer kafka.Set(proxy.Trouble{})
	if err := awaitHarm(ctx, droppedNative); err != nil {
		return 0, err
	}
	return r.holdAfterHarm(ctx, dropped)
}

// muteAcks makes the gateway give up on what Kafka has. If it then reused the
// sequence numbers, Kafka would take its next batch for a duplicate.
func muteAcks(ctx context.Context, r *rig, replica int) (int64, error) {
	kafka := r.fleet.replicas[replica].kafka
	dropped := since(kafka.LostAcks.Load)
	kafka.Set(proxy.Trouble{MuteAcks: true})
	defer kafka.Set(proxy.Trouble{})
	if err := awaitHarm(ctx, dropped); err != nil {
		return 0, err
	}
	err := r.outlastDelivery(ctx, unknown)
	return dropped(), err
}

// lateWrites delivers writes after the gateway has given up on them and made later ones.
func lateWrites(ctx context.Context, r *rig, replica int) (int64, error) {
	kafka := r.fleet.replicas[replica].kafka
	held, late := since(kafka.Held.Load), since(kafka.Late.Load)
	holding, release := context.WithCancel(ctx)
	defer release()
	kafka.Set(proxy.Trouble{HoldUntil: holding.Done()})
	err := awaitHarm(ctx, held)
	if err == nil {
		err = r.outlastDelivery(ctx, unknown)
	}
	kafka.Set(proxy.Trouble{})
	if err == nil {
		err = r.awaitService(ctx, replica, r.load.ledger.nextNumber())
	}
	if err != nil {
		return 0, err
	}
	release()
	return r.holdAfterHarm(ctx, late)
}
