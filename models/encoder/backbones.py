"""A base encoder as a tokeniser and a network from token ids to one state per text."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from models.encoder.network import PackedBert, TokenIds


class HubNetwork(nn.Module):
    """Any Hugging Face encoder, pooled as its sentence-transformers configuration says, or by the mean."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model = AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
        self.model.get_input_embeddings().requires_grad_(False)
        self.width: int = self.model.config.hidden_size
        pooling = folder / "1_Pooling/config.json"
        self.first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

    def forward(self, sequences: TokenIds) -> Tensor:
        rows = [torch.tensor(sequence) for sequence in sequences]
        padding = self.model.config.pad_token_id or 0
        tokens = nn.utils.rnn.pad_sequence(rows, True, padding).to(self.model.device)
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], True).to(tokens.device)
        states: Tensor = self.model(input_ids=tokens, attention_mask=mask).last_hidden_state
        if self.first_token:
            return states[:, 0]
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


Network = PackedBert | HubNetwork


def open_backbone(folder: Path, *, packed: bool) -> tuple[Tokenizer, Network]:
    if packed:
        config = json.loads((folder / "config.json").read_bytes())
        network = PackedBert(config, load_file(folder / "model.safetensors"))
        return Tokenizer.from_file(str(folder / "tokenizer.json")), network
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer, HubNetwork(folder)
