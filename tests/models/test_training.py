import pytest
import torch

from models import training


def train(checkpoint, *, stop_at=None, fingerprint="data"):
    torch.manual_seed(0)
    model, seen = torch.nn.Linear(1, 1), []

    def loss_at(step):
        if step == stop_at:
            raise KeyboardInterrupt
        seen.append(step)
        return (model(torch.tensor([step / 10])) - 1).square().sum()

    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    training.fit(
        model, optimiser, loss_at, steps=10, label="t", checkpoint=checkpoint, fingerprint=fingerprint
    )
    return model.weight.item(), seen


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "checkpoint", stop_at=6)
    return tmp_path / "checkpoint"


def test_an_interrupted_training_resumes_and_ends_where_an_unbroken_one_does(interrupted):
    assert train(interrupted) == (train(None)[0], [6, 7, 8, 9])
    assert not interrupted.exists()


def test_a_checkpoint_from_other_data_is_not_resumed(interrupted):
    assert train(interrupted, fingerprint="other")[1] == list(range(10))
