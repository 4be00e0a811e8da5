"""One rank of a distributed job. All ranks checkpoint at the same step when Berth asks."""

import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist

state_file = Path(sys.argv[1])
last_step = int(sys.argv[2])
rank = int(os.environ["JOB_COMPLETION_INDEX"])

# The handler only notes the signal, because the state is consistent only between steps.
SIGNALS = (signal.SIGUSR1, signal.SIGTERM)
received: set[int] = set()
for number in SIGNALS:
    signal.signal(number, lambda number, _: received.add(number))

device = "cuda" if torch.cuda.is_available() else "cpu"
dist.init_process_group("nccl" if device == "cuda" else "gloo", rank=rank)

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256).to(device))
optimizer = torch.optim.AdamW(model.parameters())
step = 0
if state_file.exists():
    state = torch.load(state_file, map_location=device)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    step = state["step"]


def agreed_signals() -> list[signal.Signals]:
    """The signals that any rank has had. They may reach the ranks during different steps."""
    mine = set(received)
    received.difference_update(mine)
    flags = torch.tensor([int(each in mine) for each in SIGNALS], device=device)
    dist.all_reduce(flags, op=dist.ReduceOp.MAX)
    return [each for each, flag in zip(SIGNALS, flags.tolist()) if flag]


def checkpoint(cause: str) -> None:
    if rank == 0:
        # Write beside the last checkpoint and rename, so that a kill never leaves half of one.
        partial = state_file.with_suffix(".partial")
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        with partial.open("wb") as file:
            torch.save(state | {"step": step}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(state_file)
    # No rank acknowledges before the file is safe.
    dist.barrier()
    print(f"checkpoint {step} on {cause}", flush=True)
    if "BERTH_DIR" in os.environ:
        Path(os.environ["BERTH_DIR"], "checkpoint").touch()


while step < last_step:
    batch = torch.randn(256, 256, device=device)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(batch), batch).backward()
    optimizer.step()
    step += 1
    print(f"step {step}", flush=True)
    signals = agreed_signals()
    if signals:
        checkpoint(signals[0].name)
    if signal.SIGTERM in signals:
        break
else:
    checkpoint("completion")

dist.destroy_process_group()
# If the work is unfinished, the status must not be 0.
sys.exit(0 if step >= last_step else 128 + signal.SIGTERM)
