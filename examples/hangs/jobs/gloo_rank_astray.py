# One rank of a `torch.distributed` job waits for a lock that it holds, while the others wait for it in a collective.
#
# hangs: tree
# runtime: science
# not-on: cluster glibc-old glibc-new aarch64
# cause: deadlock
# brief: processes, of which 1 is deadlocked
# brief: 2 ranks wait in all_reduce; rank 1 is deadlocked.
# brief: waits for `checkpoint_lock`, which it holds itself, in save
import os
import subprocess
import sys
import threading

if "RANK" not in os.environ:
    settings = {**os.environ, "WORLD_SIZE": "3", "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen([sys.executable, __file__], env={**settings, "RANK": rank}) for rank in "012"]
    sys.exit(ranks[0].wait())

import torch
import torch.distributed as dist

checkpoint_lock = threading.Lock()


def save():
    with checkpoint_lock:
        pass


rank = int(os.environ["RANK"])
dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/meeting", rank=rank, world_size=3)
if rank == 1:
    print("ready", flush=True)
    with checkpoint_lock:
        save()
dist.all_reduce(torch.ones(4))
