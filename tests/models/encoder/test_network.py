import numpy as np
import pytest
import torch

from benchmarks.random_models import encoder_of, random_bert, random_text
from models.encoder import network
from models.encoder.buckets import BucketedPacking
from models.encoder.precision import usable_gpus


@pytest.fixture(scope="module")
def bert():
    return random_bert(layers=3)


@pytest.fixture(scope="module")
def texts(bert):
    return [random_text(length) for length in (40, 1, 7, 256, 7, 90, 7, 200)]


@pytest.fixture(scope="module")
def reference(bert, texts):
    """What transformers itself gives for each text alone."""
    with torch.inference_mode():
        rows = encoder_of(bert, "cpu", "fp32").tokenise(texts)
        states = [bert(torch.tensor([row])).last_hidden_state[0, 0] for row in rows]
    return torch.nn.functional.normalize(torch.stack(states)).numpy()


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("budget", [1, 300, 10_000])
def test_packed_batches_give_what_transformers_gives(bert, texts, reference, monkeypatch, padded, budget):
    monkeypatch.setattr(network, "pads_attention", lambda device: padded)
    encoder = encoder_of(bert, "cpu", "fp32")
    encoder.token_budget = budget
    np.testing.assert_allclose(encoder.embed(texts), reference, atol=1e-5)


@pytest.mark.parametrize("budget", [1, 10_000])
def test_attention_through_windows_gives_the_same(bert, texts, reference, budget):
    encoder = encoder_of(bert, "cpu", "fp32")
    encoder.token_budget, encoder.network.packing = budget, BucketedPacking
    np.testing.assert_allclose(encoder.embed(texts), reference, atol=1e-5)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_gpu_in_half_precision_agrees_with_the_cpu(bert, texts, reference):
    np.testing.assert_allclose(encoder_of(bert, "cuda", "auto").embed(texts), reference, atol=3e-3)


def test_a_batch_halves_itself_until_it_fits_in_memory_and_the_next_starts_whole(bert, texts, reference):
    encoder = encoder_of(bert, "cpu", "fp32")
    encoder.token_budget = 4096
    room = 400

    def run_out(_, inputs):
        if sum(map(len, inputs[0])) > room:
            raise torch.OutOfMemoryError

    encoder.network.register_forward_pre_hook(run_out)
    np.testing.assert_allclose(encoder.embed(texts), reference, atol=1e-5)
    assert encoder.token_budget == 4096
    room = 10
    with pytest.raises(torch.OutOfMemoryError):
        encoder.embed(texts)


def test_auto_passes_over_a_gpu_that_torch_lists_and_cannot_use(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert usable_gpus.__wrapped__() == []
