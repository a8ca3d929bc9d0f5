"""Models stay readable by the release before, and what it hashed stays the same."""

import json
from pathlib import Path

from pydantic import create_model

from schemas.address import Address
from schemas.fingerprint import stable_json
from schemas.first_release import FIRST_FIELDS
from schemas.versions import ADDED_WORDS
from tests.upgrades.models import stored_models, words

FIRST_WORDS = {
    (*place.split("."), word)
    for place, known in json.loads(Path(__file__).with_name("words.json").read_text()).items()
    for word in known
}


def test_no_field_of_the_first_release_has_gone():
    fields = {model.__name__: model.model_fields.keys() for model in stored_models()}
    assert {name: first - fields.get(name, set()) for name, first in FIRST_FIELDS.items()} == {
        name: set() for name in FIRST_FIELDS
    }


def test_every_word_is_the_first_releases_or_has_its_rules_version():
    assert words() >= FIRST_WORDS
    assert words() - FIRST_WORDS - {("Unreadable", "type", "unreadable")} == ADDED_WORDS.keys()


def test_a_later_field_counts_only_once_it_is_set():
    first = '{"thread":"a:b:c","channel":"c","message":null,"persona":false,"extra":{}}'
    later = create_model("Address", __base__=Address, pinned=(bool, False), note=(str | None, None))
    assert stable_json(later(thread="a:b:c", channel="c")) == first
    assert stable_json(later(thread="a:b:c", channel="c", pinned=True)) == first[:-1] + ',"pinned":true}'
