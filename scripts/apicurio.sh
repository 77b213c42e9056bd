#!/usr/bin/env bash
# Runs Apicurio Registry on loopback, in memory, so that tests can meet a
# registry that is not ours. Needs Java, curl and, the first time, Maven.
set -euo pipefail

version=2.3.1.Final
cache=${XDG_CACHE_HOME:-$HOME/.cache}/schemagate
home=$cache/apicurio-$version
jar=$home/apicurio-registry-app-$version-runner.jar
port=${SCHEMAGATE_APICURIO_PORT:-18081}
state=$cache/apicurio-state-$port
url=http://127.0.0.1:$port/apis/ccompat/v6

usage() {
	cat >&2 <<EOF
usage: $0 COMMAND

  start   start an empty registry, and print the URL of its Confluent-compatible API
  stop    stop it; its log stays in $state until the next start
  fetch   only download Apicurio Registry $version

  SCHEMAGATE_APICURIO_PORT  its port ($port)
EOF
	exit 2
}

fail() {
	echo "apicurio.sh: $*" >&2
	exit 1
}

fetch() {
	[[ -d $home ]] && return
	command -v mvn >/dev/null || fail "Maven (mvn) is needed to download Apicurio Registry"
	echo "Downloading Apicurio Registry $version" >&2
	mkdir -p "$cache"
	local work
	work=$(mktemp -d "$home.XXXXXX")
	if ! (cd "$work" && mvn -q -B dependency:copy -DoutputDirectory=. \
		"-Dartifact=io.apicurio:apicurio-registry-app:$version:tar.gz:all" >&2 && tar xzf ./*.tar.gz && rm ./*.tar.gz); then
		rm -rf "$work"
		fail "Maven could not download Apicurio Registry"
	fi
	# Only a whole download gets the final name.
	[[ -d $home ]] || mv "$work" "$home"
	rm -rf "$work"
}

# Prints the registry's pid if it runs. The command line is checked because a
# pid left over from before a reboot may be another program's by now.
running_pid() {
	local pid
	pid=$(cat "$state/pid" 2>/dev/null) || return 1
	[[ $(ps -ww -o args= -p "$pid") == *"-Dquarkus.http.port=$port -jar $jar"* ]] && echo "$pid"
}

# It holds nothing worth a clean shutdown.
stop() {
	local pid
	pid=$(running_pid) || return 0
	kill -KILL "$pid"
	while running_pid >/dev/null; do sleep 0.1; done
}

call() { curl --silent --fail --noproxy '*' --max-time 120 --output /dev/null -H 'Content-Type: application/json' "$@"; }

# The first use of each format loads its classes, which on a busy machine takes
# longer than the gateway waits for an answer.
warm_up() {
	local body n=0
	for body in '{"schemaType":"AVRO","schema":"\"int\""}' '{"schemaType":"JSON","schema":"{\"properties\":{}}"}' \
		'{"schemaType":"PROTOBUF","schema":"syntax = \"proto3\"; message A {}"}'; do
		n=$((n + 1))
		call --data "$body" "$url/subjects/warm-up-$n/versions" &&
			call -X PUT --data '{"compatibility":"BACKWARD"}' "$url/config/warm-up-$n" &&
			call --data "$body" "$url/compatibility/subjects/warm-up-$n/versions/1" &&
			call -X DELETE "$url/subjects/warm-up-$n" || fail "the registry refuses a plain schema; its log is $state/log"
	done
}

start() {
	command -v java >/dev/null || fail "Java is needed to run Apicurio Registry"
	command -v curl >/dev/null || fail "curl is needed to see that Apicurio Registry is up"
	if running_pid >/dev/null; then fail "a registry already runs on port $port; stop it first"; fi
	if (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then fail "port $port is taken; set SCHEMAGATE_APICURIO_PORT"; fi
	fetch
	mkdir -p "$state"
	trap stop EXIT
	java -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dquarkus.http.host=127.0.0.1 \
		"-Dquarkus.http.port=$port" -jar "$jar" </dev/null >"$state/log" 2>&1 &
	echo $! >"$state/pid"
	local deadline=$((SECONDS + 300))
	until call "$url/subjects"; do
		if ! kill -0 "$(cat "$state/pid")" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 30 "$state/log" >&2
			fail "the registry did not start; its log is $state/log"
		fi
		sleep 0.5
	done
	warm_up
	trap - EXIT
	echo "$url"
}

case ${1:-} in
start | stop | fetch) "$1" ;;
*) usage ;;
esac
