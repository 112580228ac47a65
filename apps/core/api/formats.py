"""The API reads and writes JSON, and nothing else."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import IO, Any

from django.utils.translation import gettext as _
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from apps.core.api.bodies import ONE_RECORD, BodyLimit


class ExactJSONParser(BaseParser):
    """Lets NaN through, for the field that holds it to refuse by name."""

    media_type = "application/json"

    def limit(self) -> BodyLimit:
        return ONE_RECORD

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = self.limit().read(stream)
        try:
            return _decoder.decode(body.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise ParseError(_("Send JSON in UTF-8.")) from None
        except RecursionError:
            raise ParseError(_("The JSON is nested too deeply.")) from None
        except json.JSONDecodeError as error:
            raise ParseError(_("Not valid JSON: %s.") % error) from None
        except ValueError:
            raise ParseError(_("A number has too many digits; send it as a string.")) from None


class BatchJSONParser(ExactJSONParser):
    def limit(self) -> BodyLimit:
        return BodyLimit.of_batch()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(name, _count)] = Counter(name for name, _value in pairs).most_common(1)
        raise ParseError(_("The key %s appears twice in one object.") % repr(name[:64]))
    return members


_decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)


class AlwaysJSON(DefaultContentNegotiation):
    """Ignores `Accept` and `?format=`, so that an error can be read whatever was asked for."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        """Nearly every caller spells the type as we do, and it need not be parsed."""
        same = (parser for parser in parsers if parser.media_type == request.content_type)
        return next(same, None) or super().select_parser(request, parsers)

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
