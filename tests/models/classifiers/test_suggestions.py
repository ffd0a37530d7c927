import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.classifiers.examples import SUBCLASS, Example, Sample, ipc_labels
from models.classifiers.interface import Prediction
from models.classifiers.scoring import Outcomes, score_routing
from models.classifiers.suggestions import Calibration, calibrate, lowest_safe_confidence, suggest
from schemas.patents.ipc import symbol_path

codes = st.builds("{}0{}{}{}".format, *map(st.sampled_from, ("AGH", "12", "BK", ["", "1/00", "3/00"])))
curves = st.lists(st.tuples(st.floats(0.1, 3), st.floats(-3, 3)), min_size=4, max_size=4)
BLANK = Sample(("",) * 3, ("",) * 3, "zh")


def predicting(**probabilities):
    return Prediction({symbol_path(code): probability for code, probability in probabilities.items()})


@given(st.dictionaries(codes, st.floats(0.001, 1), min_size=1), curves)
def test_levels_agree_whatever_the_probabilities_and_the_calibration(weights, curves):
    probabilities = {code: weight / sum(weights.values()) for code, weight in weights.items()}
    result = suggest(predicting(**probabilities), Calibration(curves))
    levels = [result.section, result.class_, result.subclass, result.main_group]
    confidence = {one.symbol: one.confidence for level in levels for one in level}
    for depth, level in enumerate(levels):
        existing = {path[depth] for path in map(symbol_path, probabilities) if depth < len(path)}
        assert len(level) >= min(3, len(existing))
        assert [one.confidence for one in level] == sorted((one.confidence for one in level), reverse=True)
        for one in level:
            assert all(0 <= one.confidence <= confidence[above] <= 1 for above in symbol_path(one.symbol))
    first = result.subclass[0].symbol
    assert (result.section[0].symbol, result.class_[0].symbol) == (first[0], first[:3])
    if any(code.startswith(first) and "/" in code for code in probabilities):
        assert result.main_group[0].symbol.startswith(first)


def test_a_confident_subclass_outweighs_a_section_that_leads_only_by_many_small_probabilities():
    result = suggest(predicting(G01N=0.48, H01L=0.18, H02K=0.17, H04W=0.17), Calibration())
    assert (result.section[0].symbol, result.subclass[0].symbol) == ("G", "G01N")


@pytest.mark.parametrize(
    ("probability", "threshold", "routing"),
    [(0.97, 0.85, "automatic"), (0.97, 0.98, "review"), (0.9, 0.85, "review"), (0.99, None, "review")],
)
def test_routing_needs_a_fitted_threshold_and_a_filing_sure_by_itself(probability, threshold, routing):
    assert suggest(predicting(G01N=probability), Calibration(threshold=threshold)).routing == routing


def test_secondary_symbols_are_the_likely_listed_ones_other_than_the_main():
    main, second, unlikely = map(symbol_path, ("A61K31/00", "A61P35/00", "C07D1/00"))
    prediction = Prediction(
        {main: 0.9, second: 0.01, unlikely: 0.05}, {main: 0.95, second: 0.8, unlikely: 0.1}
    )
    assert [one.symbol for one in suggest(prediction, Calibration()).secondary] == ["A61P35/00"]


def test_a_cut_never_falls_between_equal_confidences():
    assert lowest_safe_confidence([0.9, 0.8, 0.8], [True, True, False]) == 0.9
    assert lowest_safe_confidence([0.9, 0.9], [True, False]) is None


def test_a_few_lucky_answers_make_nothing_safe():
    assert lowest_safe_confidence([0.9, 0.8, 0.7], [True] * 3, standard_errors=1) is None


def test_calibration_mends_an_overconfident_method_on_new_filings():
    generator = random.Random(0)

    def trial():
        chances = [generator.uniform(0.5, 1) ** 0.7 for _ in range(1500)]
        truths = [ipc_labels(["G01N" if generator.random() < one else "H01L"], "zh") for one in chances]
        boasts = [one**4 / (one**4 + (1 - one) ** 4) for one in chances]
        return truths, [predicting(G01N=one, H01L=1 - one) for one in boasts]

    labels, predictions = trial()
    fitted = calibrate([Example(BLANK, one) for one in labels], [predictions])["zh"]
    labels, predictions = trial()
    raw, mended = ([suggest(one, using) for one in predictions] for using in (Calibration(), fitted))
    assert Outcomes.of(raw, labels, SUBCLASS).score().calibration_error > 0.1
    assert Outcomes.of(mended, labels, SUBCLASS).score().calibration_error < 0.04
    assert score_routing(mended, labels).precision_routed > 0.94


def test_scores_count_any_listed_code_only_where_the_main_one_is_unknown():
    results = [suggest(predicting(H01L=0.7, G01N=0.3), Calibration())] * 2
    labels = [ipc_labels(["G01N33/16", "H01L"], language) for language in ("zh", "en")]
    score = Outcomes.of(results, labels, SUBCLASS).score()
    assert (score.top1, score.top3, score.calibration_error) == (0.5, 1, pytest.approx(0.2, abs=1e-3))


def test_symbols_that_only_the_cpc_has_are_no_labels():
    assert ipc_labels(["Y02E10/50", "A"], "en") is None
    assert ipc_labels(["Y02E10/50", "A61B2017/00"], "en").paths == (("A", "A61", "A61B"),)
