# What apicurio.sh and keycloak.sh share: fetching, starting and stopping a Java server on loopback.
#
# The script that sources this sets title, home, port, state, url and signature, which is a part of
# the server's command line. It defines usage, download, launch, answers, warm_up and kill_server,
# and then calls main.

source "$(dirname "$0")/download.bash"

fetch() { download_once "$home" "$title"; }

# Prints the server's pid if it runs. The command line is checked because a
# pid left over from before a reboot may be another program's by now.
running_pid() {
	local pid
	pid=$(cat "$state/pid" 2>/dev/null) || return 1
	[[ $(ps -ww -o args= -p "$pid") == *"$signature"* ]] && echo "$pid"
}

# Neither server holds anything worth a clean shutdown.
stop() {
	local pid
	while pid=$(running_pid); do
		kill_server "$pid" || true
		sleep 0.1
	done
}

call() { curl --silent --fail --noproxy '*' --max-time 120 --output /dev/null "$@"; }

start() {
	command -v java >/dev/null || fail "Java 17 or later is needed to run $title"
	command -v curl >/dev/null || fail "curl is needed to see that $title is up"
	if running_pid >/dev/null; then fail "$title already runs on port $port; stop it first"; fi
	if (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then fail "port $port is taken; run $0 without a command to see how to choose another"; fi
	fetch
	mkdir -p "$state"
	trap stop EXIT
	launch </dev/null >"$state/log" 2>&1 &
	echo $! >"$state/pid"
	local deadline=$((SECONDS + 600))
	until answers; do
		if ! kill -0 "$(cat "$state/pid")" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 30 "$state/log" >&2
			fail "$title did not start; its log is $state/log"
		fi
		sleep 0.5
	done
	warm_up
	trap - EXIT
	echo "$url"
}

main() {
	case ${1:-} in
	start | stop | fetch) "$1" ;;
	*) usage ;;
	esac
}
