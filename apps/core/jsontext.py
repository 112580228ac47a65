"""JSON as we store, compare and send it: compact, unescaped, integers exact."""

import hashlib
import json
from json.encoder import encode_basestring_ascii
from typing import Any

import msgspec

dumps = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
# The same in UTF-8, at ten times the speed, for values known to be JSON: it refuses no NaN, and
# may spell a float otherwise (1e16 for 1e+16).
encode = msgspec.json.Encoder().encode
loads = json.loads
# Likewise, for text that we wrote.
decode = msgspec.json.Decoder().decode
# json.dumps makes one of these for each call, which is most of its cost.
_canonical = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    markers=None,
    default=json.JSONEncoder().default,
    encoder=encode_basestring_ascii,
    indent=None,
    key_separator=":",
    item_separator=",",
    sort_keys=True,
    skipkeys=False,
    allow_nan=False,
)


def digest(*values: Any) -> str:
    """128 bits that are equal for equal JSON, whatever the order of its keys."""
    return hashlib.sha256("".join(_canonical(values, 0)).encode()).hexdigest()[:32]
