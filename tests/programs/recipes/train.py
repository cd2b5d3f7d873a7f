import ctypes

import torch.distributed


def step():
    ctypes.string_at(0)


torch.distributed.init_process_group("gloo")
torch.distributed.barrier()
if torch.distributed.get_rank() == 1:
    step()
torch.distributed.barrier()
