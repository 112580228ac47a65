"""What is stored or printed, and so must read the same in every release."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core import base62, encryption, jsontext

JSON = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("number", "text"), [(0, "0"), (10, "a"), (61, "Z"), (62, "10"), (11157, "2TX")]
)
def test_base62_has_digits_then_small_then_capital_letters(number, text):
    assert (base62.encode(number), base62.decode(text)) == (text, number)
    assert base62.decode(base62.encode(number, 9)) == number


def test_base62_refuses_what_it_cannot_spell():
    with pytest.raises(ValueError, match="negative"):
        base62.encode(-1)
    with pytest.raises(ValueError, match="not Base62"):
        base62.decode("a-０")


def test_a_digest_is_of_sorted_compact_ascii_json():
    expected = hashlib.sha256(b'["x",{"a":1.0,"b":["\\u540d",null]}]').hexdigest()[:32]

    assert jsontext.digest("x", {"b": ["名", None], "a": 1.0}) == expected


@given(st.lists(JSON, max_size=3))
def test_a_digest_is_that_of_the_standard_librarys_text(values):
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    assert jsontext.digest(*values) == hashlib.sha256(text.encode()).hexdigest()[:32]


def test_a_secret_is_read_only_under_the_key_that_stored_it(settings):
    stored = encryption.encrypt("the secret 密")

    assert "secret" not in stored
    assert encryption.decrypt(stored) == "the secret 密"
    settings.ENCRYPTION_KEY = "another"
    with pytest.raises(encryption.WrongEncryptionKey):
        encryption.decrypt(stored)
