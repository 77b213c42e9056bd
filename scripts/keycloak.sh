#!/usr/bin/env bash
# Runs Keycloak on loopback, in memory, so that tests can meet an identity
# provider that is not ours. Needs Java 17 or later, curl and, the first time, Maven.
set -euo pipefail

version=26.7.3
cache=${XDG_CACHE_HOME:-$HOME/.cache}/schemagate
home=$cache/keycloak-$version
port=${SCHEMAGATE_KEYCLOAK_PORT:-18082}
state=$cache/keycloak-state-$port
url=http://127.0.0.1:$port
title="Keycloak $version"
signature="$home/bin/kc.sh start --http-port=$port "
source "$(dirname "$0")/server.bash"
# The Java virtual machine starts faster with one compiler, and without verifying classes.
export JAVA_OPTS='-Xms256m -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote'

usage() {
	cat >&2 <<EOF
usage: $0 COMMAND

  start   start an empty Keycloak, and print its URL; the user admin has the password admin
  stop    stop it; its log stays in $state until the next start
  fetch   only download and build Keycloak $version

  SCHEMAGATE_KEYCLOAK_PORT  its port ($port)
EOF
	exit 2
}

# Keycloak is built here once. Otherwise it would build itself at each start.
download() {
	mvn -q -B dependency:copy -DoutputDirectory=. "-Dartifact=org.keycloak:keycloak-quarkus-dist:$version:tar.gz" &&
		tar xzf ./*.tar.gz --strip-components=1 && rm ./*.tar.gz && bin/kc.sh build --db=dev-mem
}

# With the local cache, it does not look for other nodes.
launch() {
	exec "$home/bin/kc.sh" start "--http-port=$port" --optimized --cache=local --http-enabled=true --http-host=127.0.0.1 "--hostname=$url" \
		--bootstrap-admin-username=admin --bootstrap-admin-password=admin
}

# The launcher ends when its child, Java, does.
kill_server() { pkill -KILL -P "$1"; }

answers() {
	call --data 'grant_type=password&client_id=admin-cli&username=admin&password=admin' "$url/realms/master/protocol/openid-connect/token"
}

warm_up() { :; }

main "$@"
