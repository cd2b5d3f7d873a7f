# A look-alike: a command reads from its terminal until it is stopped by hand, and its shell takes the terminal back.
#
# hangs: tree
# runtime: python3.12
# brief: has been stopped by a signal
# no-brief: its use of the terminal
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

child, terminal = pty.fork()
if child == 0:
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    reader = "import os; os.tcsetpgrp(0, os.getpid()); input()"
    command = subprocess.Popen([sys.executable, "-c", reader], process_group=0)
    while os.tcgetpgrp(0) != command.pid or ") S " not in Path(f"/proc/{command.pid}/stat").read_text():
        time.sleep(0.05)
    command.send_signal(signal.SIGSTOP)
    os.waitpid(command.pid, os.WUNTRACED)
    os.tcsetpgrp(0, os.getpid())
    print("stopped", flush=True)
    command.wait()
with open(terminal, "rb") as output:
    next(line for line in output if b"stopped" in line)
    print("ready", flush=True)
    os.waitpid(child, 0)
