# A worker uses memory that its parent keeps from children, as GPU and network drivers do.
#
# signal: SIGSEGV
# ends: 0
# finding: after-fork
# no-finding: at-exit
import mmap
import os

pinned = mmap.mmap(-1, 1 << 20)
pinned.madvise(mmap.MADV_DONTFORK)
if os.fork() == 0:
    print(pinned[4096])
os.wait()
