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
title="Apicurio Registry $version"
signature="-Dquarkus.http.port=$port -jar $jar"
source "$(dirname "$0")/server.bash"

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

download() {
	mvn -q -B dependency:copy -DoutputDirectory=. "-Dartifact=io.apicurio:apicurio-registry-app:$version:tar.gz:all" &&
		tar xzf ./*.tar.gz && rm ./*.tar.gz
}

launch() {
	exec java -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dquarkus.http.host=127.0.0.1 "-Dquarkus.http.port=$port" -jar "$jar"
}

kill_server() { kill -KILL "$1"; }

ask() { call -H 'Content-Type: application/json' "$@"; }

answers() { ask "$url/subjects"; }

# The first use of each format loads its classes, which on a busy machine takes
# longer than the gateway waits for an answer.
warm_up() {
	local body n=0
	for body in '{"schemaType":"AVRO","schema":"\"int\""}' '{"schemaType":"JSON","schema":"{\"properties\":{}}"}' \
		'{"schemaType":"PROTOBUF","schema":"syntax = \"proto3\"; message A {}"}'; do
		n=$((n + 1))
		ask --data "$body" "$url/subjects/warm-up-$n/versions" &&
			ask -X PUT --data '{"compatibility":"BACKWARD"}' "$url/config/warm-up-$n" &&
			ask --data "$body" "$url/compatibility/subjects/warm-up-$n/versions/1" &&
			ask -X DELETE "$url/subjects/warm-up-$n" || fail "the registry refuses a plain schema; its log is $state/log"
	done
}

main "$@"
