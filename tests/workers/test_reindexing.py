"""A change of encoder as an office makes it: tune, then reindex while the workers keep their filings."""

from itertools import count

import pytest

from benchmarks import faults
from benchmarks.faults import invented_filing, wait_for_results
from benchmarks.stack import running_stack
from models.encoder import embedding_text, load_encoder
from search import open_index
from tests.support.classifiers import coded_patents, write_events
from tests.support.servers import needing_tools
from workers.queue.dead_letters import read_letters

pytestmark = pytest.mark.servers


def test_filings_flow_through_a_reindex_to_a_newly_tuned_encoder(tmp_path):
    back_file, models = write_events(tmp_path / "old.jsonl", coded_patents(60)), tmp_path / "models"
    with (
        needing_tools(),
        running_stack(tmp_path, back_file=[back_file], PATSIFT_MODELS_DIR=str(models)) as stack,
    ):
        stack.run("train", "encoder", back_file, "--output", models)
        ids, sent = (f"FLOW-{number}" for number in count()), {}

        def send_one():
            sent[id := next(ids)] = 0
            stack.send([invented_filing(id)])

        send_one()
        wait_for_results(stack, sent)
        reindex = stack.start("reindex")
        while reindex.wait(0.5) is None:
            send_one()
        assert reindex.process.returncode == 0, reindex.log.read_text()
        send_one()
        wait_for_results(stack, sent)

        encoder, index = load_encoder(stack.settings), open_index(stack.settings)
        documents = list(index.scan())
        index.close()
        assert len(documents) == 60 + len(sent)
        vectors = encoder.embed([embedding_text(document.event) for document in documents])
        assert (
            min(vector @ document.vector for vector, document in zip(vectors, documents, strict=True)) > 0.995
        )
        ranked_by = {document.event.id: document.result.models["encoder"] for document in documents[60:]}
        assert ranked_by["FLOW-0"] != encoder.name == ranked_by[[*sent][-1]]
        assert not list(read_letters(stack.settings))
        assert stack.up.metric("patsift_process_restarts_total") == 0
        counted, filings = faults.counted_and_clustered(stack)
        assert counted == filings
