"""More masked-word training on patents for any Hugging Face encoder, as the MVAN paper gives its BERT."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from models.encoder.files import base_files
from models.encoder.precision import choose_device, mixed_precision
from models.training import fit
from schemas.settings import Settings
from schemas.text.normalise import normalise

_BATCH, _TOKENS = 16, 128


def train_masked_words(settings: Settings, texts: Sequence[str], target: Path, *, epochs: int) -> None:
    """Write a model folder that PATSIFT_ENCODER can name."""
    from transformers import AutoModelForMaskedLM, AutoTokenizer, DataCollatorForLanguageModeling

    folder, _ = base_files(settings, download=True)
    device = choose_device(settings.device)
    tokeniser = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForMaskedLM.from_pretrained(folder, dtype=torch.float32, use_safetensors=True).to(device)
    mask = DataCollatorForLanguageModeling(tokeniser)
    generator = random.Random(0)
    order = [text for _ in range(epochs) for text in generator.sample(texts, len(texts))]

    def loss_at(step: int) -> Tensor:
        texts = order[step * _BATCH : (step + 1) * _BATCH]
        batch = mask([tokeniser(normalise(text), truncation=True, max_length=_TOKENS) for text in texts])
        with mixed_precision(device):
            loss: Tensor = model(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        return loss.nan_to_num()  # A short batch may have no masked word.

    optimiser = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    fit(
        model,
        optimiser,
        loss_at,
        steps=math.ceil(len(order) / _BATCH),
        label="masked words",
        checkpoint=target / "masked-words.checkpoint",
        fingerprint=str(folder),
    )
    model.save_pretrained(target)
    tokeniser.save_pretrained(target)
