# Process 1 of a container. It answers each line of input with a line of
# measurements, and exits, ending the container, when the host's pipe closes.
# Arguments: the user, the process limit, the writable folders.
user=$1 most=$2
shift 2
chown "$user:$user" "$1" "$2" && chmod 755 "$1" "$2" || exit
page=$(getconf PAGESIZE 2>/dev/null) || page=4096

capped=max
for file in /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max; do
	[[ -r $file ]] && read -r capped <"$file"
done
echo "$capped"

while read -r; do
	tasks=0 memory=0 disk=0 killed=0
	for dir in /proc/[0-9]*; do
		[[ $dir != /proc/1 ]] || continue
		read -r _ resident files _ <"$dir/statm" || continue
		threads=("$dir"/task/*)
		((tasks += ${#threads[@]}, memory += (resident - files) * page))
	done
	for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
		while read -r name value; do
			[[ $name == oom_kill ]] && killed=$value
		done <"$file"
	done
	# During a flood there may be no process to spare.
	((tasks > most)) || disk=$(stat -f -c '+ (%b - %f) * %S + (%c - %d) * 1024' "$@")
	echo "$tasks $memory $((disk)) $killed"
done 2>/dev/null
