"""Every language says everything."""

import inspect
import re
from collections import Counter
from typing import get_args

from schemas.mandate import Strength
from schemas.phrase import say
from schemas.phrases import causes_en, causes_zh, en, zh
from schemas.phrases.render import render
from schemas.report import ReportKind
from schemas.ticket import MandateStanding, Phase

# Parameters, commands and config keys, which no translation may change.
FIXED = re.compile(
    r"\{\w+\}|(?<=`)/\w+|(?:\{key\}|policy|limits|session|agents|channels|catchUp)(?:\.[\w{}]+)+", re.ASCII
)


def test_chinese_has_every_phrase_with_the_same_parameters_commands_and_keys():
    def fixed(phrases):
        return {key: sorted(FIXED.findall(template)) for key, template in phrases.items()}

    assert fixed(zh.PHRASES) == fixed(en.PHRASES)
    assert [key for key, it in zh.PHRASES.items() if not re.search("[一-鿿]", it)] == [
        "step_note",
        "agents_line",
    ]


def test_states_are_translated_and_peoples_words_are_not():
    kinds = {"phase": Phase, "report": ReportKind, "standing": MandateStanding, "strength": Strength}
    for name, kind in kinds.items():
        assert set(zh.VALUES[name]) == set(get_args(kind))
    line = say("agents_line", number=1, label="working", agent="main", phase="working", ticket="t")
    assert render(line, "zh") == "1 working · main · 工作中 · `t`"


def test_no_key_is_given_to_two_phrases():
    for language, causes in (en, causes_en), (zh, causes_zh):
        source = inspect.getsource(language) + inspect.getsource(causes)
        counts = Counter(re.findall(r'^    "(\w+)": "', source, re.MULTILINE))
        assert counts and [key for key, count in counts.items() if count > 1] == []
