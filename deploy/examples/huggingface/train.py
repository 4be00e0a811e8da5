"""A Hugging Face Trainer job that checkpoints when Berth asks, and resumes where it stopped."""

import os
import signal
import sys
from pathlib import Path

import torch
from transformers import Trainer, TrainerCallback, TrainingArguments


class BerthCheckpoint(TrainerCallback):
    """Makes the Trainer save after the step in which SIGUSR1 arrives, and tells Berth."""

    def __init__(self) -> None:
        self.asked = False
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "asked", True))

    def on_step_end(self, args, state, control, **_) -> None:
        # The signal can reach the ranks in different steps, but they must save together.
        asked = torch.tensor(int(self.asked), device=args.device)
        if torch.distributed.is_initialized():
            torch.distributed.all_reduce(asked)
        control.should_save |= bool(asked)
        print(f"step {state.global_step}", flush=True)

    def on_save(self, args, state, control, **_) -> None:
        self.asked = False
        Path(os.environ["BERTH_DIR"], f"checkpoint.{args.process_index}").touch()
        print(f"checkpoint {state.global_step}", flush=True)


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(1024, 1024)

    def forward(self, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"loss": torch.nn.functional.mse_loss(self.layer(rows), rows)}


folder = Path(sys.argv[1])
# The Trainer writes this file last, so a checkpoint that was cut short is passed over.
complete = [file.parent for file in folder.glob("checkpoint-*/trainer_state.json")]
latest = max(complete, key=lambda path: int(path.name.split("-")[1]), default=None)
Trainer(
    model=Model(),
    args=TrainingArguments(
        output_dir=str(folder),
        max_steps=int(sys.argv[2]),
        save_total_limit=2,
        disable_tqdm=True,
        report_to=[],
    ),
    train_dataset=[{"rows": row} for row in torch.randn(4096, 1024)],
    callbacks=[BerthCheckpoint()],
).train(resume_from_checkpoint=str(latest) if latest else None)
