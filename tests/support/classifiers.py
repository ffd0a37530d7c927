"""Fictional patents of a few plain kinds, and an encoder small enough to train in a test."""

import random

import pytest

from schemas.event import Event

KINDS = {
    "A01K47/06": ("beehive honey comb swarm queen frame", "蜂箱 蜂蜜 巢框 蜂王 养蜂 巢脾"),
    "A47J27/21": ("kettle boil spout limescale lid steam", "水壶 烧水 壶嘴 水垢 壶盖 蒸汽"),
    "A47J37/08": ("toaster bread slice crumb browning slot", "烤炉 面包 切片 碎屑 烘烤 插槽"),
    "E06C1/38": ("ladder rung rail climb folding foot", "梯子 踏棍 梯梁 攀爬 折叠 梯脚"),
    "H01M10/05": ("battery cathode electrolyte lithium anode cell", "电池 正极 电解 锂盐 负极 电芯"),
}
_FILLER = ("housing steel small sensor spring cover light base", "壳体 钢材 小型 传感 弹簧 罩子 轻便 底座")


def coded_patents(count, seed=0, language="en"):
    generator, column = random.Random(seed), int(language == "zh")
    events = []
    for number in range(count):
        code = list(KINDS)[number % len(KINDS)]
        words, filler = KINDS[code][column].split(), _FILLER[column].split()
        title = " ".join(generator.sample(words, 2))
        abstract = " ".join(generator.choices(words, k=14) + generator.sample(filler, 2))
        events.append(Event(id=f"{language}-{seed}-{number}", title=title, abstract=abstract, ipc=[code]))
    return events


def write_events(path, events):
    path.write_text("".join(f"{event.to_json()}\n" for event in events), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def tiny_albert(tmp_path_factory):
    """The folder of a real ALBERT network with random weights, over the words of `KINDS`."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import AlbertConfig, AlbertModel, PreTrainedTokenizerFast

    words = sorted({word for texts in (*KINDS.values(), _FILLER) for text in texts for word in text.split()})
    vocabulary = {word: place for place, word in enumerate(["<pad>", "<unk>", *words])}
    tokeniser = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
    folder = tmp_path_factory.mktemp("albert")
    PreTrainedTokenizerFast(tokenizer_object=tokeniser, pad_token="<pad>").save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"embedding_size": 32, "hidden_size": 32, "intermediate_size": 32, "initializer_range": 0.1}
    network = AlbertModel(
        AlbertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, num_attention_heads=2, **sizes)
    )
    network.embeddings.position_embeddings.weight.data *= 0.1
    network.embeddings.token_type_embeddings.weight.data *= 0.1
    network.save_pretrained(folder)
    return folder
