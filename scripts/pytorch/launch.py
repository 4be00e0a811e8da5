"""Runs an unchanged PyTorch script as one rank in the sandbox.

Usage: launch.py SCRIPT ARGUMENT...
"""

import ctypes
import os
import runpy
import socket
import sys
import time

import torch
import torch.distributed as dist
from torch.optim.optimizer import register_optimizer_step_post_hook

# The agent signals only processes that are on a GPU, and PyTorch for CPUs opens none.
cuda = ctypes.CDLL("libcuda.so.1")
context, memory = ctypes.c_void_p(), ctypes.c_uint64()
if (
    cuda.cuInit(0)
    or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    or cuda.cuCtxSetCurrent(context)
    or cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(1 << 30))
):
    sys.exit("cannot allocate memory on the simulated GPU")

# PyTorch would listen on every interface. So rank 0 serves the store on loopback, and the ranks
# use it as they would use torchrun's.
port = int(os.environ["MASTER_PORT"])
os.environ |= {
    "MASTER_ADDR": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "TORCHELASTIC_USE_AGENT_STORE": "True",
}
if os.environ["JOB_COMPLETION_INDEX"] == "0":
    listener = socket.create_server(("127.0.0.1", port)).detach()
    store = dist.TCPStore(
        "127.0.0.1",
        port,
        is_master=True,
        wait_for_workers=False,
        master_listen_fd=listener,
    )

# OpenMP's threads spin between steps and would starve the test. torchrun also gives a rank one.
torch.set_num_threads(1)

# A fast machine must not finish the job before the test has preempted it.
register_optimizer_step_post_hook(lambda *_: time.sleep(0.1))

sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
