import torch
from transformers import BertConfig, BertModel, BertTokenizer

from models.effects.extraction.teacher import Teacher

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "less", "noise", "wear", "a", "valve", "stem"]


def test_the_teacher_learns_from_labels_and_scores_other_clauses(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(WORDS), **sizes)).save_pretrained(tmp_path)
    BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)}).save_pretrained(tmp_path)
    teacher = Teacher(tmp_path)
    teacher.tune(
        [("less noise", True), ("less wear", True), ("a valve", False), ("a stem", False)] * 400, None
    )
    found = teacher.probabilities(["less noise less wear", "a valve stem"])
    assert found["less noise less wear"] > 0.5 > found["a valve stem"]
