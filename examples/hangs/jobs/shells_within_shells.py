# Two shells wait in the same code, each for a child of its own.
#
# hangs: tree
# runtime: python3.12
# not-on: glibc-old
# brief: 2 sh processes * wait alike, the first for its child
import subprocess

print("ready", flush=True)
subprocess.run(["sh", "-c", "sh -c 'sleep 600; :'; :"])
