"""The default encoder's shape with random weights: enough for timing and agreement, with no download."""

import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import WhitespaceSplit
from transformers import XLMRobertaConfig, XLMRobertaModel

from models.encoder import Encoder
from models.encoder.network import PackedBert
from models.encoder.precision import for_inference

WORDS = [f"w{number}" for number in range(5000)]


def random_bert(layers: int = 6) -> XLMRobertaModel:
    torch.manual_seed(0)
    shape = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12}
    config = XLMRobertaConfig(
        vocab_size=len(WORDS), num_hidden_layers=layers, max_position_embeddings=514, **shape
    )
    return XLMRobertaModel(config, add_pooling_layer=False).eval()


def encoder_of(bert: XLMRobertaModel, device: str, precision: str) -> Encoder:
    tokeniser = Tokenizer(WordLevel({word: number for number, word in enumerate(WORDS)}, WORDS[0]))
    tokeniser.pre_tokenizer = WhitespaceSplit()
    weights = {name: weight.clone().cpu() for name, weight in bert.state_dict().items()}
    network = for_inference(PackedBert(bert.config.to_dict(), weights), torch.device(device), precision)
    return Encoder("random", tokeniser, network)


def random_text(length: int) -> str:
    return " ".join(WORDS[number] for number in torch.randint(2, len(WORDS), [length]).tolist())
