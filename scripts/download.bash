# What the scripts that run a Java server share. The script that sources this defines download,
# which puts the server into the current folder.

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# download_once FOLDER TITLE
download_once() {
	local folder=$1 title=$2 work
	[[ -d $folder ]] && return
	command -v mvn >/dev/null || fail "Maven (mvn) is needed to download $title"
	echo "Downloading $title" >&2
	mkdir -p "${folder%/*}"
	work=$(mktemp -d "$folder.XXXXXX")
	if ! (cd "$work" && download) >"$work/log" 2>&1; then
		tail -n 30 "$work/log" >&2
		rm -rf "$work"
		fail "$title could not be downloaded and prepared"
	fi
	# Only a whole download gets the final name.
	[[ -d $folder ]] || mv "$work" "$folder"
	rm -rf "$work"
}
