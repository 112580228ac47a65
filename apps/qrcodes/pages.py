"""Mini-program page paths."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from django.core.exceptions import ValidationError
from django.utils.encoding import uri_to_iri
from django.utils.translation import gettext as _

from apps.core import jsontext

MAX_CHARACTERS = 256
_PLUGIN_SCHEMES = ("plugin://", "plugin-private://")
# A plug-in's page has the plug-in's name or AppID, and then a path.
_PAGE = re.compile(r"(plugin(-private)?://[\w@$.+-]+/)?[\w@$.+-]+(/[\w@$.+-]+)*")


def clean_page(text: str) -> str:
    """The page without its leading slash."""
    page = text.removeprefix("/")
    validate_page(page)
    return page


def validate_page(page: str) -> None:
    if "?" in page:
        raise ValidationError(_("A page has no query: parameters go in `params`."))
    if not _PAGE.fullmatch(page) or {".", ".."} & set(page.split("/")):
        raise ValidationError(_("A page looks like pages/order/detail."))


def validate_entry_page(page: str) -> None:
    """A code opens a page of the mini program itself, which can then ask where to go."""
    if page.startswith(_PLUGIN_SCHEMES):
        raise ValidationError(_("An entry page cannot be a plug-in's page."))


def path_of(page: str, params: Mapping[str, Any]) -> str:
    """`/page?query`, with no slash before a plug-in's page. What is not text is sent as JSON."""
    query = "&".join(f"{_encode(name)}={_encode(value)}" for name, value in params.items())
    path = page if page.startswith(_PLUGIN_SCHEMES) else f"/{page}"
    return f"{path}?{query}" if query else path


def readable_path(page: str, params: Mapping[str, Any]) -> str:
    """For people: Chinese is not encoded, but what would change the query's meaning is."""
    return uri_to_iri(path_of(page, params))


def _encode(value: Any) -> str:
    text = str(value) if isinstance(value, str) or type(value) is int else jsontext.dumps(value)
    return text if text.isascii() and text.isalnum() else quote(text, safe="")
