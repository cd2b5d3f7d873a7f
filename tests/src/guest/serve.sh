# Runs the test's scripts one by one. A line on the second serial port gives a script's path and its user.
exec </dev/ttyS1
: >/control/ready
while read -r script user; do
    setsid setpriv --reuid "$user" --regid "$user" --init-groups --reset-env bash -e "$script" \
        </dev/null >>"$script.stdout" 2>>"$script.stderr"
    echo $? >"$script.status"
done
