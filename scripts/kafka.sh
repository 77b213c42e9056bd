#!/usr/bin/env bash
# Runs Apache Kafka on loopback, for tests and benchmarks. Needs Java 17 or
# later and, the first time, Maven.
set -euo pipefail

version=4.4.0
cache=${XDG_CACHE_HOME:-$HOME/.cache}/schemagate
libs=$cache/kafka-$version/libs
base_port=${SCHEMAGATE_KAFKA_PORT:-19092}
state=${SCHEMAGATE_KAFKA_DIR:-$cache/cluster-$base_port}
heap=${SCHEMAGATE_KAFKA_HEAP:-512m}
# The Java virtual machine starts faster, and runs slower, with one compiler.
java_options=${SCHEMAGATE_KAFKA_JAVA_OPTIONS--XX:TieredStopAtLevel=1 -XX:+UseSerialGC}
source "$(dirname "$0")/download.bash"

usage() {
	cat >&2 <<EOF
usage: $0 COMMAND

  start [1|3]       start an empty cluster, and print its bootstrap list
  start-secure      start one broker with SASL over TLS and ACLs, and print its
                    address, that of an open listener for its administrator,
                    and the file to trust; it knows the user gateway, whose
                    password is gateway-secret and who has no rights yet,
                    and limits topics as HostedLimits.java says; needs a JDK
  stop              stop the cluster; its logs stay until the next start
  stop-broker N     shut broker N (from 1) down cleanly
  kill-broker N     end it with SIGKILL
  start-broker N    start it again, with its data
  pause-broker N    freeze it with SIGSTOP
  resume-broker N   let it run again
  fetch             only download Kafka $version
  jars              download it, and print the folder of its jars

  SCHEMAGATE_KAFKA_PORT          first of six ports in a row ($base_port)
  SCHEMAGATE_KAFKA_DIR           data, logs and pids ($state)
  SCHEMAGATE_KAFKA_HEAP          each broker's heap ($heap)
  SCHEMAGATE_KAFKA_JAVA_OPTIONS  set it empty for benchmarks ($java_options)
EOF
	exit 2
}

fetch() { download_once "$libs" "Apache Kafka $version"; }

download() {
	cat >pom.xml <<EOF
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>schemagate</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$version</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
EOF
	mvn -q -B dependency:copy-dependencies -DoutputDirectory=.
}

broker_port() { echo $((base_port + $1 - 1)); }
controller_port() { echo $((base_port + $1 + 2)); }

# Prints broker N's pid if it runs. The command line is checked because a pid
# left over from before a reboot may be another program's by now.
pid_of() {
	local pid
	pid=$(cat "$state/broker-$1/pid" 2>/dev/null) || return 1
	[[ $(ps -ww -o args= -p "$pid") == *"$state/broker-$1/server.properties"* ]] && echo "$pid"
}

configure() {
	local n=$1 count=$2 home=$state/broker-$1 voters=() voter
	for voter in $(seq "$count"); do voters+=("$voter@127.0.0.1:$(controller_port "$voter")"); done
	local in_sync=$((count > 1 ? 2 : 1))
	mkdir -p "$home"
	cat >"$home/server.properties" <<EOF
process.roles=broker,controller
node.id=$n
controller.quorum.voters=$(IFS=,; echo "${voters[*]}")
listeners=PLAINTEXT://127.0.0.1:$(broker_port "$n"),CONTROLLER://127.0.0.1:$(controller_port "$n")
advertised.listeners=PLAINTEXT://127.0.0.1:$(broker_port "$n")
controller.listener.names=CONTROLLER
log.dirs=$home/data
auto.create.topics.enable=false
default.replication.factor=$count
min.insync.replicas=$in_sync
offsets.topic.replication.factor=$count
offsets.topic.num.partitions=3
transaction.state.log.replication.factor=$count
transaction.state.log.min.isr=$in_sync
transaction.state.log.num.partitions=3
share.coordinator.state.topic.replication.factor=$count
share.coordinator.state.topic.min.isr=$in_sync
group.initial.rebalance.delay.ms=0
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=16777216
log.index.size.max.bytes=1048576
EOF
}

# Turns broker 1's listener to SASL over TLS. Whoever comes by the open listener
# beside it is a superuser. Sessions are short, so that every test outlives one.
secure() {
	local home=$state/broker-1 listeners login=org.apache.kafka.common.security
	command -v openssl >/dev/null || fail "openssl is needed to make a certificate"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 -subj /CN=kafka \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$home/key.pem" -out "$home/ca.pem" 2>"$home/openssl.log" ||
		fail "could not make a certificate: $(cat "$home/openssl.log")"
	cat "$home/key.pem" "$home/ca.pem" >"$home/keystore.pem"
	javac -proc:none -cp "$libs/*" -d "$state/classes" "$(dirname "$0")/HostedLimits.java" >&2 || fail "javac could not compile the create-topic policy"
	listeners=SECURE://127.0.0.1:$(broker_port 1),PLAINTEXT://127.0.0.1:$(broker_port 2)
	# Of a key that is given twice, the last counts.
	cat >>"$home/server.properties" <<EOF
listeners=$listeners,CONTROLLER://127.0.0.1:$(controller_port 1)
advertised.listeners=$listeners
listener.security.protocol.map=SECURE:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=$home/keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.secure.plain.sasl.jaas.config=$login.plain.PlainLoginModule required user_gateway="gateway-secret";
listener.name.secure.scram-sha-256.sasl.jaas.config=$login.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=$login.scram.ScramLoginModule required;
listener.name.secure.oauthbearer.sasl.jaas.config=$login.oauthbearer.OAuthBearerLoginModule required \
  unsecuredLoginStringClaim_sub="broker" unsecuredValidatorAllowableClockSkewMs="30000";
connections.max.reauth.ms=4000
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
create.topic.policy.class.name=HostedLimits
EOF
	format_options=(--add-scram 'SCRAM-SHA-256=[name=gateway,password=gateway-secret]'
		--add-scram 'SCRAM-SHA-512=[name=gateway,password=gateway-secret]')
}

kafka_java() {
	# shellcheck disable=SC2086 # the options are several words
	exec java "-Xmx$heap" $java_options -Dorg.slf4j.simpleLogger.showDateTime=true \
		-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS -cp "$libs/*:$state/classes" "$@"
}

launch() {
	local home=$state/broker-$1
	[[ -f $home/log ]] && mv "$home/log" "$home/log.previous"
	: >"$home/log"
	kafka_java kafka.Kafka "$home/server.properties" </dev/null >>"$home/log" 2>&1 &
	echo $! >"$home/pid"
}

await_ready() {
	local home=$state/broker-$1 deadline=$((SECONDS + 180))
	until grep -q 'Kafka Server started' "$home/log"; do
		if ! kill -0 "$(cat "$home/pid")" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 30 "$home/log" >&2
			fail "broker $1 did not start; its log is $home/log"
		fi
		sleep 0.2
	done
}

# Signals broker N, if it runs, and waits for it to end.
end_broker() {
	local pid deadline=$((SECONDS + 60))
	pid=$(pid_of "$1") || return 0
	kill "-$2" "$pid"
	kill -CONT "$pid" 2>/dev/null || true
	while pid_of "$1" >/dev/null; do
		if ((SECONDS > deadline)); then kill -KILL "$pid"; fi
		sleep 0.1
	done
}

# The data is not used again, and the last node of a quorum cannot stop cleanly.
stop() {
	local n
	for n in 1 2 3; do
		end_broker "$n" KILL
		rm -rf "$state/broker-$n/data"
	done
}

start() {
	local count=$1 secured=${2:-} n port bootstrap=() formats=() format_options=()
	[[ $count == 1 || $count == 3 ]] || usage
	command -v java >/dev/null || fail "Java 17 or later is needed to run Kafka"
	for n in 1 2 3; do
		if pid_of "$n" >/dev/null; then fail "a cluster already runs in $state; stop it first"; fi
	done
	for n in $(seq "$count"); do
		for port in "$(broker_port "$n")" "$(controller_port "$n")"; do
			if (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
				fail "port $port is taken; set SCHEMAGATE_KAFKA_PORT"
			fi
		done
	done
	fetch
	rm -rf "$state"/broker-[123]
	trap stop EXIT
	for n in $(seq "$count"); do
		configure "$n" "$count"
		if [[ $secured ]]; then secure; fi
		kafka_java kafka.tools.StorageTool format --cluster-id c2NoZW1hZ2F0ZS10ZXN0cw ${format_options[@]+"${format_options[@]}"} \
			--config "$state/broker-$n/server.properties" >"$state/broker-$n/format.log" 2>&1 &
		formats[n]=$!
		bootstrap+=("127.0.0.1:$(broker_port "$n")")
	done
	for n in $(seq "$count"); do
		wait "${formats[n]}" || fail "could not format broker $n: $(cat "$state/broker-$n/format.log")"
	done
	for n in $(seq "$count"); do launch "$n"; done
	for n in $(seq "$count"); do await_ready "$n"; done
	trap - EXIT
	if [[ $secured ]]; then bootstrap+=("127.0.0.1:$(broker_port 2)" "$state/broker-1/ca.pem"); fi
	(IFS=,; echo "${bootstrap[*]}")
}

[[ $state == /* ]] || state=$PWD/$state
command=${1:-}
if [[ $command == *-broker ]]; then
	[[ ${2:-} == [123] ]] || usage
	[[ -d $state/broker-$2/data ]] || fail "there is no broker $2 in $state"
fi
case $command in
start) start "${2:-1}" ;;
start-secure) start 1 secured ;;
stop) stop ;;
fetch) fetch ;;
jars) fetch && echo "$libs" ;;
stop-broker) end_broker "$2" TERM ;;
kill-broker) end_broker "$2" KILL ;;
start-broker) pid_of "$2" >/dev/null || { launch "$2" && await_ready "$2"; } ;;
pause-broker | resume-broker)
	pid=$(pid_of "$2") || fail "broker $2 is not running"
	if [[ $command == pause-broker ]]; then kill -STOP "$pid"; else kill -CONT "$pid"; fi
	;;
*) usage ;;
esac
