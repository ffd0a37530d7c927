import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.classifiers.calibration import calibrate, lowest_safe_confidence
from models.classifiers.completion import complete
from models.classifiers.examples import SUBCLASS, SUBGROUP, Example, Sample, ipc_labels
from models.classifiers.interface import Prediction
from models.classifiers.scoring import Outcomes, score_routing
from models.classifiers.suggestions import Calibration, suggest
from schemas.patents import scheme
from schemas.patents.ipc import symbol_path

codes = st.builds(
    "{}0{}{}{}".format,
    *map(st.sampled_from, ("AGH", "12", "BK", ["", "1/00", "3/00", "3/02", "3/04", "1/06"])),
)
curves = st.lists(st.tuples(st.floats(0.1, 3), st.floats(-3, 3)), min_size=5, max_size=5)
BLANK = Sample(("",) * 3, ("",) * 3, "zh")


def path_of(code):
    return (*symbol_path(code), code) if "/" in code else symbol_path(code)


def predicting(**probabilities):
    return Prediction({path_of(code): probability for code, probability in probabilities.items()})


@given(st.dictionaries(codes, st.floats(0.001, 1), min_size=1), curves)
def test_levels_agree_whatever_the_probabilities_and_the_calibration(weights, curves):
    probabilities = {code: weight / sum(weights.values()) for code, weight in weights.items()}
    result = suggest(predicting(**probabilities), Calibration(curves))
    levels = [result.section, result.class_, result.subclass, result.main_group, result.subgroup]
    confidence = [{one.symbol: one.confidence for one in level} for level in levels]
    for depth, level in enumerate(levels):
        existing = {path[depth] for path in map(path_of, probabilities) if depth < len(path)}
        assert len(level) >= min(3, len(existing))
        assert [one.confidence for one in level] == sorted((one.confidence for one in level), reverse=True)
        for one in level:
            above = enumerate(symbol_path(one.symbol))
            assert all(0 <= one.confidence <= confidence[step][symbol] <= 1 for step, symbol in above)
    assert len(result.subgroup) == min(5, sum("/" in code for code in probabilities))
    first = result.subclass[0].symbol
    assert (result.section[0].symbol, result.class_[0].symbol) == (first[0], first[:3])
    if any(code.startswith(first) and "/" in code for code in probabilities):
        assert result.main_group[0].symbol.startswith(first)
        assert symbol_path(result.subgroup[0].symbol)[-1] == result.main_group[0].symbol


@given(
    st.dictionaries(
        st.sampled_from(["H01L", "H01L29/00", "G06K9/62", "F24J2/00", "H97Z7/00", "A47J27/00"]),
        st.floats(0.001, 0.15),
    )
)
def test_any_prediction_becomes_five_whole_symbols_and_only_current_ones(probabilities):
    prediction = complete(predicting(**probabilities | {"A45D20/12": 0.05}), BLANK)
    assert sum(prediction.probabilities.values()) <= 1
    assert all(scheme.is_current(symbol) for path in prediction.probabilities for symbol in path)
    assert len(suggest(prediction, Calibration()).subgroup) == 5


def test_a_confident_subclass_outweighs_a_section_that_leads_only_by_many_small_probabilities():
    result = suggest(predicting(G01N=0.48, H01L=0.18, H02K=0.17, H04W=0.17), Calibration())
    assert (result.section[0].symbol, result.subclass[0].symbol) == ("G", "G01N")


@pytest.mark.parametrize(
    ("probability", "threshold", "routing"),
    [(0.97, 0.85, "automatic"), (0.97, 0.98, "review"), (0.9, 0.85, "automatic"), (0.99, None, "review")],
)
def test_routing_needs_a_fitted_threshold(probability, threshold, routing):
    assert suggest(predicting(G01N=probability), Calibration(threshold=threshold)).routing == routing


def test_a_subclass_known_only_as_a_retired_symbols_successor_is_never_routed():
    examples = [Example(BLANK, ipc_labels([code], "zh")) for code in ("G01N33/16", "H01L29/78") * 100]
    sure = [predicting(G01N=0.99), predicting(H10D=0.99)]
    fitted = calibrate(examples, [sure * 100])["zh"]
    assert [suggest(one, fitted).routing for one in sure] == ["automatic", "review"]


def test_where_any_listed_symbol_is_right_a_filing_must_be_sure_by_itself():
    def threshold(language):
        example = Example(BLANK._replace(language=language), ipc_labels(["G01N"], language))
        return calibrate([example] * 200, [[predicting(G01N=0.9)] * 200])[language].threshold

    assert (threshold("zh"), threshold("en")) == (0.9, 0.95)


def test_one_large_easy_field_does_not_lower_the_threshold_for_the_others():
    easy = [(Example(BLANK, ipc_labels(["A61B"], "zh")), predicting(A61B=0.9))] * 3000
    hard = [
        (Example(BLANK, ipc_labels([code], "zh")), predicting(G01N=0.9)) for code in ("G01N", "G01N", "G01B")
    ] * 40
    examples, predictions = zip(*easy, *hard, strict=True)
    assert calibrate(examples, [predictions])["zh"].threshold is None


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
        truths = [ipc_labels(["G01N" if generator.random() < one else "H01M"], "zh") for one in chances]
        boasts = [one**4 / (one**4 + (1 - one) ** 4) for one in chances]
        return truths, [predicting(G01N=one, H01M=1 - one) for one in boasts]

    labels, predictions = trial()
    fitted = calibrate([Example(BLANK, one) for one in labels], [predictions])["zh"]
    labels, predictions = trial()
    raw, mended = ([suggest(one, using) for one in predictions] for using in (Calibration(), fitted))
    assert Outcomes.of(raw, labels, SUBCLASS).score().calibration_error > 0.1
    assert Outcomes.of(mended, labels, SUBCLASS).score().calibration_error < 0.04
    assert score_routing(mended, labels).precision_routed > 0.94


def test_scores_count_any_listed_code_only_where_the_main_one_is_unknown():
    results = [suggest(predicting(H01M=0.7, G01N=0.3), Calibration())] * 2
    labels = [ipc_labels(["G01N33/16", "H01M"], language) for language in ("zh", "en")]
    score = Outcomes.of(results, labels, SUBCLASS).score()
    assert (score.top1, score.top3, score.calibration_error) == (0.5, 1, pytest.approx(0.2, abs=1e-3))


@pytest.mark.parametrize(
    ("codes", "language", "whole", "current"),
    [
        (["A45D20/12", "H01L29/78"], "zh", ["A45D20/12"], True),
        (["H01L29/78", "A45D20/12"], "zh", ["H10D30/60"], False),
        (["H01L29/78", "A45D20/122"], "en", ["H10D30/60", "A45D20/12"], True),
        (["A45D20/00"], "zh", ["A45D20/00"], True),
        (["G06F17/30"], "zh", [], False),  # Its successor is a main group, which names no whole symbol.
    ],
)
def test_labels_are_read_in_the_current_scheme(codes, language, whole, current):
    labels = ipc_labels(codes, language)
    assert (labels.right(SUBGROUP), labels.current) == (whole, current)


def test_symbols_that_only_the_cpc_has_are_no_labels():
    assert ipc_labels(["Y02E10/50", "A"], "en") is None
    assert ipc_labels(["Y02E10/50", "A61B2017/00"], "en").paths == (("A", "A61", "A61B"),)
