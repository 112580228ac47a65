"""JSON and tags as people type them, often on a Chinese keyboard."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from apps.core import jsontext

_QUOTES = '"“”＂'
_THEN_PUNCTUATION = r"(?=\s*+(?:[:：,，}｝\]］】]|$))"
# A string, or a run of what lies between strings. One that is never closed takes all the rest.
_PIECE = re.compile(
    rf'(?P<plain>"(?>(?:\\.|[^"\\]++)*)"){_THEN_PUNCTUATION}'
    rf"|[{_QUOTES}](?P<quoted>(?:\\.|[^\\])*?)[{_QUOTES}]{_THEN_PUNCTUATION}"
    rf"|[^{_QUOTES}\\]+|.+",
    re.DOTALL,
)
_SEPARATORS = ",，;；、\r\n"
_TAG = re.compile(
    rf'[^\S\r\n]*+(?:(?P<plain>"(?>(?:\\.|[^"\\]++)*)")|“(?P<quoted>[^“”]*+)”)[^\S\r\n]*+(?![^{_SEPARATORS}])'
    rf"|[^{_SEPARATORS}]+"
)
_NEEDS_NO_QUOTES = re.compile(rf"[^\s{_SEPARATORS}{_QUOTES}]+").fullmatch


def read_json(text: str) -> Any:
    """Chinese quotes and full-width punctuation count as JSON's own, except inside a string."""
    try:
        try:
            value = _decoder.decode(text)
        except json.JSONDecodeError:
            value = _decoder.decode(_PIECE.sub(_in_ascii, text))
        jsontext.dumps(value).encode()  # refuses NaN and lone surrogates
    except json.JSONDecodeError as error:
        message = _("This is not JSON. Look at line %(line)d, near character %(column)d.")
        raise ValidationError(message % {"line": error.lineno, "column": error.colno}) from None
    except (ValueError, RecursionError):
        raise ValidationError(
            _("It is nested too deeply, or has a value that we cannot store.")
        ) from None
    return value


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _value in pairs).items():
        if count > 1:
            shown = name[:64].encode(errors="replace").decode()
            raise ValidationError(_("The name “%s” is there twice.") % shown)
    return dict(pairs)


_decoder = json.JSONDecoder(object_pairs_hook=without_repeats)


def _in_ascii(piece: re.Match[str]) -> str:
    if piece["quoted"] is not None:
        return f'"{piece["quoted"]}"'
    between = unicodedata.normalize("NFKC", piece[0]).replace("【", "[").replace("】", "]")
    return piece["plain"] or between


def read_tags(text: str) -> list[str]:
    """Commas and line breaks part tags. In quotes, a tag may hold anything."""
    found = list(_TAG.finditer(text.strip()))
    if len(found) == 1 and not found[0].lastgroup and len(text.split()) > 1:
        message = _(
            "Is “%(text)s” one tag or several? Put commas between tags, or quotes around one "
            "that has a space."
        )
        raise ValidationError(message % {"text": text.strip()[:64]})
    return list(dict.fromkeys(filter(None, map(_tag_in, found))))


def _tag_in(match: re.Match[str]) -> str:
    if match["plain"]:
        with suppress(ValueError):
            return str(json.loads(match["plain"]))
        return match["plain"][1:-1]
    return match["quoted"] if match.lastgroup else match[0].strip()


def write_tags(tags: Iterable[str]) -> str:
    return ", ".join(tag if _NEEDS_NO_QUOTES(tag) else jsontext.dumps(tag) for tag in tags)
