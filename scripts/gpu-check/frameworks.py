"""Runs PyTorch, JAX and CuPy under a cap of 4 GiB, where they are installed.

Each must see a GPU of that size, get 2 GiB, be refused 3 GiB more, and go on working after that.
The argument is the report of "berth-agent selftest -o json".
"""

import importlib.util
import json
import os
import struct
import subprocess
import sys
import tempfile
import uuid

MIB = 1 << 20
GIB = 1 << 30
GRANT = 4 * GIB

TORCH = """
import torch
total = torch.cuda.get_device_properties(0).total_memory
take = lambda size: torch.ones(size, dtype=torch.uint8, device="cuda")
"""
TORCH_GRAPH = """
graph, value = torch.cuda.CUDAGraph(), take(1024)
with torch.cuda.graph(graph):
    doubled = value * 2
graph.replay()
assert int(doubled[0]) == 2
"""
JAX = """
import jax
total = None
take = lambda size: jax.numpy.ones(size // 4, dtype="float32").block_until_ready()
"""
CUPY = """
import cupy
total = cupy.cuda.runtime.memGetInfo()[1]
take = lambda size: cupy.ones(size, dtype="uint8")
"""
CHECK = f"""
assert total in (None, {GRANT}), total
kept = take({2 * GIB})
try:
    take({3 * GIB})
except Exception as error:
    assert "memory" in str(error).lower(), error
else:
    raise SystemExit("an allocation past the grant succeeded")
assert int(take(1024)[0]) == 1
"""

ALLOCATOR = "PYTORCH_CUDA_ALLOC_CONF"
CASES = [
    ("torch", "native", TORCH, {ALLOCATOR: "backend:native"}),
    ("torch", "expandable segments", TORCH, {ALLOCATOR: "expandable_segments:True"}),
    ("torch", "cudaMallocAsync", TORCH, {ALLOCATOR: "backend:cudaMallocAsync"}),
    ("torch", "graphs", TORCH + TORCH_GRAPH, {}),
    ("jax", "default", JAX, {}),
    ("cupy", "default", CUPY, {}),
]


def budget(gpu, context_mib):
    """Returns a budget for one GPU, in the layout of the library's budget.h."""
    header = struct.pack("=8sQ48x", b"BrthCap1", 1)
    sizes = struct.pack("=4Q", GRANT, GRANT + 64 * MIB, GRANT, context_mib * MIB)
    return header + (uuid.UUID(gpu[4:]).bytes + sizes).ljust(128 + 8 * 1024, b"\0")


def main():
    with open(sys.argv[1]) as file:
        report = json.load(file)
    failed = False
    for module, name, program, variables in CASES:
        if not importlib.util.find_spec(module):
            print(f"skipped {module}, {name}: it is not installed")
            continue
        with tempfile.NamedTemporaryFile() as file:
            file.write(budget(report["gpu"], report["contextMiB"]))
            file.flush()
            capped = {
                "LD_PRELOAD": "libexec/cap/libberth-cap.so",
                "BERTH_CAP_BUDGET": file.name,
                "CUDA_VISIBLE_DEVICES": report["gpu"],
            }
            ended = subprocess.run(
                [sys.executable, "-c", program + CHECK],
                env={**os.environ, **variables, **capped},
                check=False,
                timeout=300,
            )
        failed |= ended.returncode != 0
        print(f"{'FAILED' if ended.returncode else 'ok'} {module}, {name}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
