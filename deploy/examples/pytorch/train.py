"""A training loop that checkpoints when Berth asks, and resumes where it stopped."""

import os
import signal
import sys
import threading
from pathlib import Path

import torch

state_file = Path(sys.argv[1])
last_step = int(sys.argv[2])
berth_dir = os.environ.get("BERTH_DIR")

# The handler only sets a flag: between two steps, the model and the optimizer agree.
asked = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: asked.set())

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
        Path(berth_dir, "checkpoint").touch()


while step < last_step:
    batch = torch.randn(256, 1024, device=device)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(batch), batch).backward()
    optimizer.step()
    step += 1
    print(f"step {step}", flush=True)
    if asked.is_set():
        asked.clear()
        checkpoint()

checkpoint()
