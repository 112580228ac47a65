"""What may follow the slash, and on which domains.

A link's address is its code, or `domain/code` on any domain but the default one.
"""

import re
import unicodedata
from collections.abc import Callable
from urllib.parse import quote, urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

MAX_CHARACTERS = 64
MAX_DOMAIN_CHARACTERS = 56
# A name added later would take a printed link away, so new routes go below one of these.
RESERVED = frozenset(
    {"admin", "demo", "docs", "healthz", "i18n", "metrics", "readyz", "static", "v1", "wechat"}
    | {"v2", "batch"}  # the next API, and /v1/links/batch
)
# robots.txt, WeChat's verification files, favicon.ico, sitemap.xml
RESERVED_ENDINGS = (".txt", ".ico", ".xml")
# Of Alipay's verification files. Slugs had it first, so a file and a slug exclude each other.
SHARED_ENDING = ".html"

# Vowels in Hindi and Thai, and accents: `\w` leaves them out.
_MARKS = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c).startswith("M"))
# `&name=` is a query that lost its question mark.
_WORD = rf"[\w-][\w{_MARKS}+-]*+(?>(?:&(?!\w++=)[\w{_MARKS}+-]*+)*)"
_CODE = rf"{_WORD}(?>(?:\.{_WORD})*)"
_IS_CODE = re.compile(_CODE).fullmatch
# Chat apps end a link at the next space, and so take in the punctuation after it.
_IN_PATH = re.compile(rf"/({_CODE})(?>(?<=[回复][A-Z])/[A-Z]|/?)(?:[^\w/-].*+)?").fullmatch
# Chinese has no spaces, so SMS apps take in words too, such as 回T退订 or 拒收请回复R.
_REPLY = "请?回复?[0-9A-Za-z]{1,2}"
_BEFORE_OPT_OUT = re.compile(rf"(.+?)\.?(?:{_REPLY}(?:退订|拒收)|(?:退订|拒收){_REPLY})").match
_BEFORE_ANY_TEXT = re.compile(r"((?>[^/]+/|)[0-9A-Za-z]{8})(?:[+&]|\.?[^\x00-\x7f])").match


def is_reserved(code: str) -> bool:
    return code in RESERVED or code.endswith(RESERVED_ENDINGS)


def code_in(path: str) -> str | None:
    """The code that a request's decoded path asks for, or None if it belongs to a route."""
    if (code := path[1:]).isalnum() and path[0] == "/":  # nearly every visit
        return None if code in RESERVED else code
    match = _IN_PATH(path)
    return match[1] if match and not is_reserved(match[1]) else None


def without_joined_text(address: str, is_generated: Callable[[str], object]) -> str | None:
    """What an unknown address may have been, before an SMS app joined text to it.

    A generated code ends after its 8 characters. A slug is cut only at an opt-out line:
    with other words after it, it could as well be another link's slug.
    """
    if (match := _BEFORE_ANY_TEXT(address)) and is_generated(match[1]):
        return match[1]
    match = _BEFORE_OPT_OUT(address)
    return match[1] if match else None


def validate_slug(slug: str) -> None:
    if len(slug) > MAX_CHARACTERS or not _IS_CODE(slug):
        raise ValidationError(
            _(
                "A slug has up to 64 letters of any language, digits, -, _, + and &, "
                "and dots between."
            )
        )
    if is_reserved(slug):
        raise ValidationError(_("This name is kept for the service's own pages and files."))


def address_of(domain: str, code: str) -> str:
    return f"{domain}/{code}" if domain else code


def code_of(address: str) -> str:
    return address.rpartition("/")[2]


def other_domains() -> dict[str, str]:
    """The origin of each domain but the default one."""
    return {urlsplit(origin).hostname or "": origin for origin in settings.LINK_DOMAINS}


def clean_domain(text: str) -> str:
    """The domain as it is stored: empty for the default one."""
    domain = text.strip().lower()
    if not domain or domain == urlsplit(settings.LINK_URL).hostname:
        return ""
    if domain not in other_domains():
        raise ValidationError(_("Give a host name that is listed in LINK_DOMAINS."))
    return domain


def short_url(domain: str, code: str, base_url: str) -> str:
    """`base_url` is the request's, which serves while no address is configured."""
    if domain:
        return f"{other_domains().get(domain, f'https://{domain}')}/{quote(code)}"
    return f"{settings.LINK_URL or base_url}/{quote(code)}"
