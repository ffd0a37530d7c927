"""A base encoder as a tokeniser and a network from token ids to one state per text."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from models.encoder.network import PackedBert, TokenIds


class HubNetwork(nn.Module):
    """Any Hugging Face encoder, with the pooling, prompt and further layers of sentence-transformers."""

    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__()
        options = {"dtype": torch.float32, "use_safetensors": True}
        stack = SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs=options)
        self.model = stack[0].auto_model
        self.model.get_input_embeddings().requires_grad_(False)
        self.after_model = nn.Sequential(*list(stack)[1:])
        self.width: int = stack.get_embedding_dimension()
        self.tokeniser: Tokenizer = Tokenizer.from_str(stack.tokenizer.backend_tokenizer.to_str())
        self.max_tokens: int = stack.max_seq_length
        self.prompt: str = stack.prompts.get(stack.default_prompt_name, "")
        self._prompt_length = stack.preprocess([""], prompt=self.prompt).get("prompt_length")

    def forward(self, sequences: TokenIds) -> Tensor:
        rows = [torch.tensor(sequence) for sequence in sequences]
        padding = self.model.config.pad_token_id or 0
        tokens = nn.utils.rnn.pad_sequence(rows, True, padding).to(self.model.device)
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], True).to(tokens.device)
        states = self.model(input_ids=tokens, attention_mask=mask).last_hidden_state
        features = {"token_embeddings": states, "attention_mask": mask}
        if self._prompt_length:
            features["prompt_length"] = self._prompt_length
        vectors: Tensor = self.after_model(features)["sentence_embedding"]
        return vectors

    def differs_from_format_1(self, folder: Path, max_tokens: int) -> bool:
        """Format 1 took the first token or the mean, by one key of one file, and nothing else."""
        pooling = folder / "1_Pooling/config.json"
        first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        steps = [getattr(step, "pooling_mode", type(step).__name__) for step in self.after_model]
        is_plain = [step for step in steps if step != "Normalize"] == ["cls" if first_token else "mean"]
        return not is_plain or bool(self.prompt) or self.max_tokens < max_tokens


Network = PackedBert | HubNetwork


def open_backbone(folder: Path, *, packed: bool) -> tuple[Tokenizer, Network]:
    if packed:
        config = json.loads((folder / "config.json").read_bytes())
        network = PackedBert(config, load_file(folder / "model.safetensors"))
        return Tokenizer.from_file(str(folder / "tokenizer.json")), network
    hub_network = HubNetwork(folder)
    return hub_network.tokeniser, hub_network
