# Runs one command in a container. Arguments: its mark, a process limit or "",
# its folder, then the command.
printf .
umask 022
ulimit -S -x "$1" && ulimit -c 0 && cd -- "$3" || exit 126
[[ $2 ]] && ulimit -u "$2" 2>/dev/null
shift 3
export LANG=${LANG:-C.UTF-8}
unset OLDPWD

# The engine closes its pipes when the command exits. These outlast them, so
# that a background process can go on writing.
forward() { cat || exec cat >/dev/null; }
exec 8>&1 9>&2 2>/dev/null
exec 3> >(forward >&8)
out=$!
exec 4> >(exec 3>&-; forward >&9)
err=$!

"$@" >&3 2>&4 3>&- 4>&- 8>&- 9>&-
code=$?
exec 3>&- 4>&-
for ((tries = 0; tries < 100; tries++)); do
	kill -0 "$out" || kill -0 "$err" || break
	sleep 0.01
done
exit "$code"
