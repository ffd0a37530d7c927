"""The one training loop: warm-up and decay, clipping, progress, and resuming after a kill."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from tqdm import tqdm

CHECKPOINT_SECONDS = 120


def fit(
    model: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
    loss_at: Callable[[int], torch.Tensor],
    *,
    steps: int,
    label: str,
    checkpoint: Path | None = None,
    fingerprint: str = "",
    clip: float | None = 1.0,
) -> None:
    """Minimise `loss_at(step)`, whose batch must depend on the step alone.

    A checkpoint is resumed only if its `fingerprint` (of the data and options) is the same.
    """
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    run = f"{label}:{steps}:{fingerprint}"
    start = 0
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True, map_location="cpu")
        if saved["run"] == run:
            model.load_state_dict(saved["model"], strict=False)
            optimiser.load_state_dict(saved["optimiser"])
            start = saved["step"]

    model.train()
    saved_at, mean_loss = time.monotonic(), None
    with tqdm(range(start, steps), label, initial=start, total=steps, mininterval=2) as progress:
        for step in progress:
            warm_up = (step + 1) / max(steps * 0.05, 1)
            decay = (steps - step) / (steps * 0.95)
            for group, peak in zip(optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = peak * min(warm_up, decay, 1)
            optimiser.zero_grad()
            loss = loss_at(step)
            torch.autograd.backward(loss)
            if clip:
                torch.nn.utils.clip_grad_norm_(trained.values(), clip)
            optimiser.step()
            mean_loss = loss.item() if mean_loss is None else 0.97 * mean_loss + 0.03 * loss.item()
            progress.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
            if checkpoint and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                state = {"run": run, "step": step + 1, "model": trained, "optimiser": optimiser.state_dict()}
                checkpoint.parent.mkdir(parents=True, exist_ok=True)
                torch.save(state, checkpoint.with_suffix(".part"))
                checkpoint.with_suffix(".part").replace(checkpoint)
                saved_at = time.monotonic()
    model.eval()
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
