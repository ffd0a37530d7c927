import hashlib

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from models.corpus import Corpus
from models.encoder import embedding_text, fetch_encoder, load_encoder
from models.encoder.files import base_files, is_module_file
from models.encoder.masked_words import train_masked_words
from models.encoder.tuning import train_encoder
from models.store import load_weights, own_weights
from schemas.errors import InvalidInputError, ModelError
from schemas.event import Event
from schemas.settings import Settings
from tests.support.filings import TOPICS
from tests.support.patents import synthetic_patents

ENGLISH = [" ".join(topic) for topic in TOPICS.values()]
CHINESE = [
    "电热水壶的加热盘在每次烧开后弯曲，使水垢开裂并落入收集槽。",
    "梯子的伸缩支脚由液压管连通，在坡地上使梯级保持水平。",
    "蜂箱入口的红外门对出巢和归巢的蜜蜂计数，并在分蜂前报警。",
]


@pytest.fixture
def small_base(tmp_path):
    """A Hugging Face folder that is not the default encoder's."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertForMaskedLM(BertConfig(vocab_size=len(words), **shape)).save_pretrained(tmp_path / "base")
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(tmp_path / "base")
    return Settings(home=tmp_path, encoder=str(tmp_path / "base"))


def test_a_text_lies_nearest_to_its_translation(loaded_pipeline):
    embed = loaded_pipeline.encoder.embed
    assert (embed(CHINESE) @ embed(ENGLISH).T).argmax(1).tolist() == [0, 1, 2]


def test_the_default_precision_stays_close_to_full_precision_under_the_same_name(loaded_pipeline):
    fast, exact = loaded_pipeline.encoder, load_encoder(Settings(precision="fp32"))
    assert (fast.embed(ENGLISH + CHINESE) * exact.embed(ENGLISH + CHINESE)).sum(1).min() > 0.99
    assert fast.name == exact.name


def test_a_vector_does_not_depend_on_its_batch(loaded_pipeline):
    embed = loaded_pipeline.encoder.embed
    assert embed(ENGLISH[:1])[0] @ embed([*CHINESE, "", "x" * 100_000, ENGLISH[0]])[-1] > 0.999


def test_reference_signs_are_left_out_and_claims_stand_in_for_an_abstract():
    signed = Event(id="1", title="Pump", abstract="A gear (12a) turns （3、4）poly(ethylene).")
    assert embedding_text(signed) == "Pump A gear turnspoly(ethylene)."
    assert "gear pump" in embedding_text(Event(id="1", claims=["1. A gear pump."]))


def test_a_fetched_folder_is_used_and_a_damaged_one_is_refused(tmp_path):
    settings = Settings(models_dir=tmp_path)
    folder = fetch_encoder(settings)
    assert folder.is_relative_to(tmp_path)
    (folder / "config.json").write_text("{}")
    with pytest.raises(ModelError, match=r"config\.json fails its checksum"):
        load_encoder(settings, download=False)


def test_a_missing_encoder_names_the_command_that_fetches_it(tmp_path):
    with pytest.raises(ModelError, match="patsift models fetch"):
        load_encoder(Settings(home=tmp_path, encoder="example/absent"), download=False)


def test_a_model_file_of_another_format_is_refused(tmp_path):
    save_file({"w": torch.ones(1)}, tmp_path / "m.safetensors", {"format_version": "2"})
    with pytest.raises(ModelError, match="format 2"):
        load_weights(tmp_path / "m.safetensors")


def test_tuning_any_encoder_changes_its_vectors_and_so_its_name(small_base):
    before = load_encoder(small_base)
    target = own_weights(small_base, "encoder")
    train_encoder(small_base, Corpus(synthetic_patents(60)), [("a b", "c d"), ("e", "f")], target, epochs=1)
    after = load_encoder(small_base)
    assert after.name != before.name
    assert not np.allclose(after.embed(ENGLISH), before.embed(ENGLISH), atol=1e-4)


@pytest.mark.parametrize(
    ("mode", "dense", "prompt", "keeps_its_name"),
    [
        ("mean", False, "", True),
        ("cls", False, "", False),
        ("lasttoken", True, "", False),
        ("mean", False, "a b ", False),
    ],
)
def test_another_encoder_gives_the_vectors_of_sentence_transformers(
    small_base, tmp_path, mode, dense, prompt, keeps_its_name
):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    modules = [Transformer(small_base.encoder, max_seq_length=256), Pooling(32, mode, include_prompt=False)]
    prompts = {"prompts": {"own": prompt}, "default_prompt_name": "own"}
    stock = SentenceTransformer(modules=modules + [Dense(32, 8)] * dense, device="cpu", **prompts)
    stock.save(str(tmp_path / "stock"), create_model_card=False)
    settings = small_base.model_copy(update={"encoder": str(tmp_path / "stock"), "precision": "fp32"})
    encoder = load_encoder(settings)
    np.testing.assert_allclose(
        encoder.embed(ENGLISH), stock.encode(ENGLISH, normalize_embeddings=True), atol=1e-5
    )
    # An index of format 1 holds mean-pooled vectors under the name that these files gave.
    checksums = [
        value for file, value in base_files(settings, download=False)[1].items() if not is_module_file(file)
    ]
    assert (
        encoder.name.endswith(hashlib.sha256("".join(checksums).encode()).hexdigest()[:10]) == keeps_its_name
    )


def test_a_folder_that_lacks_its_list_of_modules_is_refused(small_base, tmp_path):
    (tmp_path / "base/1_Pooling").mkdir()
    with pytest.raises(ModelError, match=r"lacks modules\.json"):
        load_encoder(small_base)


def test_masked_word_training_gives_a_folder_that_serves_as_an_encoder(small_base, tmp_path):
    train_masked_words(small_base, ENGLISH * 6, tmp_path / "more", epochs=1)
    trained = load_encoder(small_base.model_copy(update={"encoder": str(tmp_path / "more")}))
    assert trained.embed(ENGLISH).shape == (3, 32)
    assert trained.name.split("-")[-1] != load_encoder(small_base).name.split("-")[-1]


def test_too_few_patents_to_train_on_is_a_clear_error():
    with pytest.raises(InvalidInputError, match="needs 50 published patents"):
        Corpus(synthetic_patents(5))
