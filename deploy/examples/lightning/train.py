"""A Lightning job that checkpoints when Berth asks, and resumes where it stopped."""

import os
import signal
import sys
from pathlib import Path

import lightning
import torch


class BerthCheckpoint(lightning.Callback):
    """Saves a checkpoint after the batch in which SIGUSR1 arrives, and tells Berth."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.asked = False
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "asked", True))

    def on_train_batch_end(self, trainer: lightning.Trainer, *_: object) -> None:
        # The signal can reach the ranks in different batches, but they must save together.
        if trainer.strategy.reduce_boolean_decision(self.asked, all=False):
            trainer.save_checkpoint(self.path)
            self.asked = False
            Path(os.environ["BERTH_DIR"], f"checkpoint.{trainer.global_rank}").touch()
            print(f"checkpoint {trainer.global_step}", flush=True)


class Model(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(1024, 1024)

    def training_step(self, batch: torch.Tensor) -> torch.Tensor:
        print(f"step {self.global_step + 1}", flush=True)
        return torch.nn.functional.mse_loss(self.layer(batch), batch)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters())


state_file = Path(sys.argv[1])
lightning.Trainer(
    max_steps=int(sys.argv[2]),
    callbacks=[BerthCheckpoint(state_file)],
    enable_checkpointing=False,
    enable_progress_bar=False,
    logger=False,
).fit(
    Model(),
    torch.utils.data.DataLoader(torch.randn(4096, 1024), batch_size=256),
    ckpt_path=state_file if state_file.exists() else None,
)
