import pytest
import torch

from models.reranker.bert_pairs import BertPairs
from models.reranker.mvan import Comparison, Mvan, multi_view_loss, shared_views
from models.reranker.reranker import Reranker, load_reranker
from models.reranker.training import Shortlist, fit_weight, train
from models.store import own_weights
from schemas.settings import Settings
from search.document import make_document
from tests.support.filings import TOPICS, filing


def patent(topic, **fields):
    return make_document("published", filing("P", topic, **fields), None)


@pytest.fixture(scope="module")
def reranker():
    return load_reranker(Settings())


def test_every_view_prefers_the_same_subject(reranker):
    kettle, ladder = (patent(topic, claims=[f"1. {TOPICS[topic][1]}"]) for topic in ("kettle", "ladder"))
    same, other = reranker.score(kettle, [kettle, ladder])
    for view in ("title", "abstract", "claims"):
        assert getattr(same.views, view) > 0.5 > getattr(other.views, view)


def test_a_view_that_one_side_lacks_is_null_and_is_masked(reranker):
    comparison = [Comparison(patent("kettle"), [patent("kettle", claims=["1. A beehive."])])]
    assert reranker.score(*comparison[0])[0].views.claims is None
    before = reranker.network(comparison, shared_views(comparison))[0, -1]
    hook = reranker.network.pair_encoder.register_forward_hook(
        lambda _, __, views: views.index_fill(1, torch.tensor(2), 99)
    )
    with hook:
        assert reranker.network(comparison, shared_views(comparison))[0, -1] == before


def test_a_candidates_claims_may_match_the_filings_abstract(reranker):
    claiming = patent("ladder", claims=[f"1. {TOPICS['kettle'][1]}"])
    plain, answering = reranker.score(patent("kettle"), [patent("ladder"), claiming])
    assert answering.views.abstract > plain.views.abstract


def test_a_pair_with_no_view_in_common_is_left_as_retrieval_had_it(reranker):
    [score] = reranker.score(patent("kettle", abstract=""), [patent("kettle", title="")])
    assert score.correction == 0
    assert set(score.views.model_dump().values()) == {None}


def test_a_missing_view_adds_nothing_to_the_loss():
    logits = torch.zeros(2, 4, requires_grad=True)
    multi_view_loss(logits, torch.tensor([[True, True, False]] * 2), torch.tensor([1.0, 0.0])).backward()
    assert (logits.grad != 0).tolist() == [[True, True, False, True]] * 2


def test_a_reranker_that_only_does_harm_gets_no_weight(reranker):
    kettle, ladder = patent("kettle"), patent("ladder")
    corrections = [score.correction for score in reranker.score(kettle, [kettle, ladder])]
    relevant = [correction == min(corrections) for correction in corrections]
    held_out = [Shortlist(kettle, [kettle, ladder], [1e-4 * label for label in relevant], relevant)]
    trial = Reranker("trial", reranker.term_vectors, reranker.network, 1.0)
    assert fit_weight(trial, held_out) == (1, 1)
    assert trial.weight == 0


def test_the_papers_joint_form_trains_saves_and_loads(reranker, tmp_path):
    settings = Settings(home=tmp_path)
    kettle, ladder = patent("kettle"), patent("ladder")
    joint = Reranker("joint", reranker.term_vectors, Mvan(BertPairs(settings)).eval(), 1.0)
    pair = [Comparison(kettle, [ladder])]
    untrained = joint.network(pair, shared_views(pair))
    lists = [Shortlist(kettle, [kettle, ladder], [0, 0], [True, False])]
    train(joint.network, lists, epochs=1, label="joint")
    assert not torch.equal(joint.network(pair, shared_views(pair)), untrained)
    joint.save(own_weights(settings, "matcher"))
    assert load_reranker(settings).score(kettle, [kettle, ladder]) == joint.score(kettle, [kettle, ladder])
