import numpy as np
import pytest
import torch
from scipy import sparse

from models import training
from models.classifiers.albert import model as albert
from models.classifiers.albert.backbone import open_backbone
from models.classifiers.albert.bigru import BiGRU
from models.classifiers.albert.mcfn import MCFN
from models.classifiers.checkpoints import batch_at, checkpointed, steps_for
from models.classifiers.lda import gibbs
from patsift.training.labelled import ipc_records
from schemas.settings import Settings
from tests.support.classifiers import coded_patents


@pytest.mark.parametrize("ablation", ["bigru", None, "no-attention", "tcn", "cnn"])
def test_padding_changes_no_heads_features(ablation):
    torch.manual_seed(0)
    head = (BiGRU(8) if ablation == "bigru" else MCFN(8, ablation)).eval()
    states, mask = torch.randn(1, 9, 8), torch.arange(9)[None] < 5
    torch.testing.assert_close(head(states, mask), head(states[:, :5], mask[:, :5]))


def test_each_epoch_takes_every_row_once():
    rows = [batch_at(step, 10, 4).tolist() for step in range(steps_for(10, 4, 2))]
    first, second = ([row for batch in epoch for row in batch] for epoch in (rows[:3], rows[3:]))
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_a_finished_stage_is_not_computed_again(tmp_path):
    checkpointed(tmp_path / "stage", lambda: {"weights": np.arange(3)})
    assert checkpointed(tmp_path / "stage", pytest.fail)["weights"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("head", ["bigru", "mcfn"])
def test_a_killed_network_resumes_at_the_step_it_had_reached(head, tiny_albert, tmp_path, monkeypatch):
    examples = [record.example for record in ipc_records(coded_patents(32))]
    steps = []

    def dying_once(step, *sizes):
        steps.append(step)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        return batch_at(step, *sizes)

    def train():
        backbone = open_backbone(Settings(), str(tiny_albert), max_tokens=16, frozen=False)
        albert.train_albert(examples, backbone, albert.Design(head), epochs=7, folder=tmp_path)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(albert, "batch_at", dying_once)
    with pytest.raises(KeyboardInterrupt):
        train()
    train()
    assert steps == [0, 1, 2, 2, 3, 4, 5, 6]


def two_subjects():
    counts = np.random.default_rng(0).poisson(8, (60, 20)).astype(np.float32)
    counts[:30, 10:] = counts[30:, :10] = 0
    return sparse.csr_array(counts)


def test_topics_part_two_subjects_and_lower_the_perplexity():
    counts = two_subjects()
    word_topics = gibbs.sample_topics(counts, 2, 50)
    found = gibbs.fold_in(counts, word_topics).argmax(1)
    assert set(found[:30]) == {1 - topic for topic in found[30:]} == {found[0]}
    assert gibbs.perplexity(counts, word_topics) < gibbs.perplexity(
        counts, np.full((20, 2), 0.05, np.float32)
    )


def test_the_sampler_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(gibbs, "CHECKPOINT_SECONDS", -1)
    reached = gibbs.sample_topics(two_subjects(), 2, 30, tmp_path / "sampler")
    # A fresh sampler would stop after one sweep, far from there.
    np.testing.assert_allclose(gibbs.sample_topics(two_subjects(), 2, 1, tmp_path / "sampler"), reached)
