package main

import (
	"context"
	"errors"
)

var brokerFaults = []fault{
	{"kill-broker", "partitions lost their leader", killBroker},
	{"stop-broker", "partitions moved", stopBroker},
	{"pause-broker", "partitions lost their leader", pauseBroker},
	{"pause-two-brokers", "partitions lost their leader", pauseTwoBrokers},
}

func killBroker(ctx context.Context, r *rig, broker int) (int64, error) {
	return restartBroker(ctx, r, "kill", broker)
}

func stopBroker(ctx context.Context, r *rig, broker int) (int64, error) {
	return restartBroker(ctx, r, "stop", broker)
}

func restartBroker(ctx context.Context, r *rig, how string, broker int) (int64, error) {
	led, err := takeBrokerAway(ctx, r, how, broker)
	if err != nil {
		return led, err
	}
	return led, r.cluster.tell(ctx, "start", broker)
}

// pauseBroker lets the broker wake up believing that it still leads.
func pauseBroker(ctx context.Context, r *rig, broker int) (int64, error) {
	led, err := takeBrokerAway(ctx, r, "pause", broker)
	return led, errors.Join(err, r.cluster.tell(context.WithoutCancel(ctx), "resume", broker))
}

// takeBrokerAway returns once the others have had its partitions for a while.
func takeBrokerAway(ctx context.Context, r *rig, how string, broker int) (int64, error) {
	led, err := r.cluster.awaitLeading(ctx, broker, true)
	if err != nil {
		return 0, err
	}
	if err := r.cluster.tell(ctx, how, broker); err != nil {
		return 0, err
	}
	if _, err := r.cluster.awaitLeading(ctx, broker, false); err != nil {
		return 0, err
	}
	return led, sleep(ctx, r.hold)
}

// pauseTwoBrokers leaves too few replicas to write, and too few controllers to elect.
func pauseTwoBrokers(ctx context.Context, r *rig, first int) (led int64, err error) {
	pair := []int{first, nextBroker(first)}
	for _, broker := range pair {
		count, err := r.cluster.awaitLeading(ctx, broker, true)
		if err != nil {
			return 0, err
		}
		led += count
	}
	for _, broker := range pair {
		err = errors.Join(err, r.cluster.tell(ctx, "pause", broker))
	}
	if err == nil {
		err = r.outlastDelivery(ctx, unknown, failed)
	}
	for _, broker := range pair {
		err = errors.Join(err, r.cluster.tell(context.WithoutCancel(ctx), "resume", broker))
	}
	return led, err
}
