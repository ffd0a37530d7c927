"""Any Hugging Face encoder as token states, for the papers' neural heads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from models.classifiers.examples import Sample
from models.encoder.files import base_files
from models.encoder.precision import choose_device, mixed_precision
from schemas.settings import Settings
from schemas.text.normalise import normalise

_CHARACTERS_PER_TOKEN = 12
_MEMORY_BYTES = 3 * 2**30


class Backbone(nn.Module):
    def __init__(self, model: Any, tokeniser: Tokenizer, max_tokens: int) -> None:
        super().__init__()
        self.model, self.tokeniser = model, tokeniser
        # RoBERTa's family keeps two positions for itself.
        self.max_tokens = min(max_tokens, getattr(model.config, "max_position_embeddings", max_tokens) - 2)
        self.width: int = model.config.hidden_size
        self.memory: dict[tuple[int, ...], Tensor] | None = None
        tokeniser.no_padding()
        tokeniser.enable_truncation(self.max_tokens)

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> "Backbone":
        """The same shape as the backbone that gave these `facts`, with its weights yet to be loaded."""
        model = AutoModel.from_config(AutoConfig.for_model(**facts["config"]), dtype=torch.float32)
        return cls(model, Tokenizer.from_str(facts["tokeniser"]), facts["max_tokens"])

    def facts(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        return {"config": config, "tokeniser": self.tokeniser.to_str(), "max_tokens": self.max_tokens}

    def tokenise(self, samples: Sequence[Sample]) -> list[tuple[int, ...]]:
        texts = [f"{title} {abstract or claim}" for title, abstract, claim in (one.texts for one in samples)]
        cut = [normalise(text[: self.max_tokens * _CHARACTERS_PER_TOKEN]) for text in texts]
        return [tuple(encoding.ids) or (0,) for encoding in self.tokeniser.encode_batch_fast(cut)]

    def forward(self, sequences: Sequence[tuple[int, ...]]) -> tuple[Tensor, Tensor]:
        """Padded states, and which of them are real."""
        lengths = torch.tensor([len(sequence) for sequence in sequences], device=self.model.device)
        mask = torch.arange(max(map(len, sequences)), device=self.model.device) < lengths[:, None]
        if self.memory is not None and all(sequence in self.memory for sequence in sequences):
            states = nn.utils.rnn.pad_sequence([self.memory[sequence] for sequence in sequences], True)
            return states.to(self.model.device).float(), mask

        rows = [torch.tensor(sequence) for sequence in sequences]
        tokens = nn.utils.rnn.pad_sequence(rows, True, self.model.config.pad_token_id or 0)
        self.model.train(self.training and self.memory is None)
        with mixed_precision(self.model.device):
            states = self.model(
                input_ids=tokens.to(mask.device), attention_mask=mask.long()
            ).last_hidden_state
        if self.memory is not None:
            states = states.bfloat16()
            if len(self.memory) * self.max_tokens * self.width * 2 < _MEMORY_BYTES:
                for sequence, row in zip(sequences, states.cpu(), strict=True):
                    self.memory[sequence] = row[: len(sequence)].clone()
        return states.float(), mask


def _tokeniser_in(folder: Path) -> Tokenizer:
    if (file := folder / "tokenizer.json").exists():
        return Tokenizer.from_file(str(file))
    tokeniser: Tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    return tokeniser


def open_backbone(settings: Settings, name: str | None, *, max_tokens: int, frozen: bool) -> Backbone:
    """The encoder of that name or folder, else the base of patsift's own, ready for training."""
    folder, _ = base_files(settings.model_copy(update={"encoder": name or settings.encoder}), download=True)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
    # Most of a multilingual encoder is its word table, whose gradient would dominate each step.
    model.get_input_embeddings().requires_grad_(False)
    backbone = Backbone(model, _tokeniser_in(folder), max_tokens)
    if frozen:
        # A frozen encoder's states never change, so each text is encoded once for all epochs.
        backbone.requires_grad_(False).memory = {}
    return backbone.to(choose_device(settings.device))
