# The command of every container: . task.sh HISTORY CODE SECONDS, or for a master, . task.sh HISTORY 0 PIPE.
history=$1 code=$2
tell() { echo "$(date +%s.%6N) $*" >>"$history"; }
[ -z "$EPOCHREALTIME" ] || tell() { echo "$EPOCHREALTIME $*" >>"$history"; }
trap 'tell killed "$CONTAINER_ID"; exit 143' TERM
tell ran "$CONTAINER_ID" "$NM_HOST:$NM_PORT"
if [ -p "$3" ]; then
	# The test acts as this master, and says when it is done.
	exec 3<>"$3"
	tell offered "$CONTAINER_ID" "$HADOOP_TOKEN_FILE_LOCATION"
	read -r -u 3
else
	sleep "$3" &
	wait
fi
trap '' TERM
tell exited "$CONTAINER_ID" "$code"
exit "$code"
