"""A transformer that is tuned on the labelled English clauses and then labels many more, for training only.

English states effects in more varied words than a few thousand labels can teach the small models, and a
transformer is too slow to run on every patent of a back file.
"""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from models.training import fit
from schemas.batches import batched

_MAX_TOKENS = 56
_BATCH = 32
_EPOCHS = 2


class Teacher(nn.Module):
    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        self.tokeniser = AutoTokenizer.from_pretrained(folder)
        self.transformer = AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
        self.transformer.get_input_embeddings().requires_grad_(False)
        self.head = nn.Linear(self.transformer.config.hidden_size, 1)

    def logits(self, clauses: Sequence[str]) -> Tensor:
        tokens = self.tokeniser(
            list(clauses), padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        )
        # Half precision is several times slower on a processor that lacks instructions for it.
        fast = bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        with torch.autocast("cpu", torch.bfloat16, enabled=fast):
            states = self.transformer(**tokens).last_hidden_state
        mask = tokens["attention_mask"][..., None]
        logits: Tensor = self.head((states.float() * mask).sum(1) / mask.sum(1))
        return logits[:, 0]

    def tune(self, labelled: Sequence[tuple[str, bool]], checkpoint: Path | None) -> None:
        """On clauses, each with whether it states an effect."""
        generator = random.Random(0)
        batches = []
        for _ in range(_EPOCHS):
            # Clauses of about one length share a batch, which saves padding.
            by_length = sorted(labelled, key=lambda pair: len(pair[0]) + 15 * generator.random())
            epoch = list(batched(by_length, _BATCH))
            generator.shuffle(epoch)
            batches += epoch

        def loss_at(step: int) -> Tensor:
            clauses, answers = zip(*batches[step], strict=True)
            return functional.binary_cross_entropy_with_logits(
                self.logits(clauses), torch.tensor(answers).float()
            )

        groups = [
            {
                "params": [weight for weight in self.transformer.parameters() if weight.requires_grad],
                "lr": 1e-4,
            },
            {"params": list(self.head.parameters()), "lr": 2e-3},
        ]
        fit(
            self,
            torch.optim.AdamW(groups, fused=True),
            loss_at,
            steps=len(batches),
            label="effects: tuning the teacher",
            checkpoint=checkpoint,
            fingerprint=hashlib.sha256(repr((self.transformer.name_or_path, labelled)).encode()).hexdigest(),
        )

    @torch.inference_mode()
    def probabilities(self, clauses: Sequence[str]) -> dict[str, float]:
        """That each clause states an effect."""
        found: dict[str, float] = {}
        batches = list(batched(sorted(dict.fromkeys(clauses), key=len), 2 * _BATCH))
        for batch in tqdm(batches, "effects: the teacher labels", mininterval=2):
            found.update(zip(batch, self.logits(batch).sigmoid().tolist(), strict=True))
        return found
