"""A training loop that checkpoints when Berth asks, and resumes where it stopped."""

import os
import signal
import sys
from pathlib import Path

import torch

state_file = Path(sys.argv[1])
last_step = int(sys.argv[2])
berth_dir = os.environ.get("BERTH_DIR")

# torchrun sets RANK. Each rank keeps its own state, and acknowledges in its own file.
rank = os.environ.get("RANK")
acknowledgement = "checkpoint" if rank is None else f"checkpoint.{rank}"
if rank is not None:
    state_file = state_file.with_stem(f"{state_file.stem}-{rank}")

# The handler only notes the signal, because the state is consistent only between steps.
# SIGTERM needs a handler too, because a container's PID 1 ignores it without one.
received: set[int] = set()
for number in (signal.SIGUSR1, signal.SIGTERM):
    signal.signal(number, lambda number, _: received.add(number))

device = "cuda" if torch.cuda.is_available() else "cpu"
if device == "cuda" and "BERTH_VRAM_FRACTION" in os.environ:
    torch.cuda.set_per_process_memory_fraction(float(os.environ["BERTH_VRAM_FRACTION"]))

model = torch.nn.Linear(1024, 1024).to(device)
optimizer = torch.optim.AdamW(model.parameters())
step = 0
if state_file.exists():
    state = torch.load(state_file, map_location=device)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    step = state["step"]


def checkpoint() -> None:
    # Write beside the last checkpoint and rename, so that a kill never leaves half of one.
    partial = state_file.with_suffix(".partial")
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    with partial.open("wb") as file:
        torch.save(state | {"step": step}, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(state_file)
    print(f"checkpoint {step}", flush=True)
    if berth_dir:
        Path(berth_dir, acknowledgement).touch()


def report_progress() -> None:
    if berth_dir:
        draft = Path(berth_dir, f".progress-{os.getpid()}")
        draft.write_text(f"{step}\n")
        draft.replace(Path(berth_dir, "progress"))


while step < last_step:
    batch = torch.randn(256, 1024, device=device)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(batch), batch).backward()
    optimizer.step()
    step += 1
    print(f"step {step}", flush=True)
    report_progress()
    if signal.SIGTERM in received and step < last_step:
        checkpoint()
        # The work is unfinished, so the status must not be 0.
        sys.exit(128 + signal.SIGTERM)
    if signal.SIGUSR1 in received:
        received.discard(signal.SIGUSR1)
        checkpoint()

checkpoint()
