"""Building blocks for input that is refused rather than altered."""

import heapq
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from typing import Any, Self

from django.core.exceptions import ValidationError as DjangoValidationError
from django.core.validators import (
    MaxLengthValidator,
    ProhibitNullCharactersValidator,
    RegexValidator,
)
from django.utils import timezone
from django.utils.datastructures import MultiValueDict
from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.fields import empty, get_error_detail
from rest_framework.utils.formatting import lazy_format
from rest_framework.validators import ProhibitSurrogateCharactersValidator

from apps.core import jsontext

MAX_IN_BATCH = 1000
MAX_ERRORS = 50
MAX_IN_FILTER = 100
MAX_TAGS = 20
MAX_JSON_BYTES = 64 * 1024
MAX_JSON_LEVELS = 20
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

# Not an inverse match, which the OpenAPI schema would state as its opposite.
printable = RegexValidator(
    r"^[^\x00-\x1f\x7f]*\Z", gettext_lazy("Must not contain control characters.")
)


class Serializer(serializers.Serializer[Any]):
    @classmethod
    @cache
    def shared(cls) -> Self:
        """One instance for all requests: copying the fields costs more than using them."""
        _keep_messages_lazy(serializer := cls())
        return serializer

    @classmethod
    def read(cls, data: Any) -> Any:
        if data is None:
            raise ValidationError(_("Send a JSON object."))
        if isinstance(data, MultiValueDict):
            data = {name: cls._one_or_all(name, values) for name, values in data.lists()}
        return cls.shared().run_validation(data)

    @classmethod
    def _one_or_all(cls, name: str, values: list[Any]) -> Any:
        """Of a parameter in a query or a form, which may be repeated."""
        field, values = cls.shared().fields.get(name), list(dict.fromkeys(values))
        if isinstance(field, AnyOfField):
            return values
        if field is not None and len(values) > 1:
            raise ValidationError({name: _("Send this parameter once.")})
        return values[0]

    @classmethod
    def write(cls, instance: Any) -> dict[str, Any]:
        return cls.shared().to_representation(instance)


def _keep_messages_lazy(field: Any) -> None:
    """DRF words a limit's message once, which would give every caller the first one's language."""
    for validator in field.validators:
        message: Any = getattr(validator, "message", None)
        if isinstance(message, lazy_format) and message.format_string:
            validator.message = format_lazy(message.format_string, **message.kwargs)
    for inner in [*getattr(field, "fields", {}).values(), getattr(field, "child", None)]:
        if inner is not None:
            _keep_messages_lazy(inner)


class StrictSerializer(Serializer):
    """Refuses unknown fields: a misspelt `params` must not bind a code without any."""

    def to_internal_value(self, data: Any) -> Any:
        """DRF's, without the exception that it raises for each field that is left out."""
        if not isinstance(data, Mapping):
            return super().to_internal_value(data)
        if unknown := data.keys() - self._names:
            message = _("Unknown field. The fields are: %s.") % ", ".join(self.fields)
            names = heapq.nsmallest(MAX_ERRORS, unknown)
            raise ValidationError({name[:64]: [message] for name in names})
        values, errors = dict[str, Any](), dict[str, Any]()
        for name, field, may_be_left_out in self._fields:
            if name in data or not may_be_left_out:
                try:
                    value = field.run_validation(data.get(name, empty))
                    if validate := getattr(self, f"validate_{name}", None):
                        value = validate(value)
                    self.set_value(values, field.source_attrs, value)
                except ValidationError as error:
                    errors[name] = error.detail
                except DjangoValidationError as error:
                    errors[name] = get_error_detail(error)
        if errors:
            raise ValidationError(errors)
        return values

    def run_validators(self, value: Any) -> None:
        if self.validators:  # DRF would first search all fields for read-only defaults
            super().run_validators(value)

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.fields)

    @cached_property
    def _fields(self) -> list[tuple[str, serializers.Field[Any, Any, Any, Any], bool]]:
        writable = {name: field for name, field in self.fields.items() if not field.read_only}
        return [(n, f, not f.required and f.default is empty) for n, f in writable.items()]


def _check_text(text: str) -> None:
    if UNSTORABLE.search(text):
        raise ValidationError(_("Text must not contain NUL or a lone surrogate."))


class ExactTextField(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(trim_whitespace=False, **kwargs)
        slow = ProhibitNullCharactersValidator | ProhibitSurrogateCharactersValidator
        self.validators = [*(v for v in self.validators if not isinstance(v, slow)), _check_text]
        others = (v for v in self.validators if not isinstance(v, MaxLengthValidator))
        self._takes_any_printable = all(v in (printable, _check_text) for v in others)

    def run_validation(self, data: Any = empty) -> Any:
        """Most text is short and printable, which two calls tell for all the validators."""
        if not (isinstance(data, str) and data and self._takes_any_printable):
            return super().run_validation(data)
        text = self.to_internal_value(data)
        if not text.isprintable() or len(text) > (self.max_length or len(text)):
            self.run_validators(text)
        return text

    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, str):
            return data
        if isinstance(data, float):  # its digits may already be lost
            self.fail("invalid")
        return super().to_internal_value(data)


class CleanedField(ExactTextField):
    def __init__(self, clean: Callable[[str], str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._clean = clean

    def to_internal_value(self, data: Any) -> str:
        try:
            return self._clean(super().to_internal_value(data))
        except DjangoValidationError as error:
            raise ValidationError(error.messages) from None


class BoundedListField(serializers.ListField):
    """Refuses a list that is too long before looking at its items."""

    def to_internal_value(self, data: Any) -> list[Any]:
        if not (isinstance(data, list) and data):
            return super().to_internal_value(data)
        if self.max_length and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return self.run_child_validation(data)

    def run_child_validation(self, data: list[Any]) -> list[Any]:
        """Stops once there are more errors than a reply lists."""
        items, errors = [], dict[Any, Any]()
        for index, item in enumerate(data):
            try:
                items.append(self.child.run_validation(item))
            except ValidationError as error:
                errors[index] = error.detail
                if len(errors) == MAX_ERRORS:
                    break
        if errors:
            raise ValidationError(errors)
        return items


class AnyOfField(BoundedListField):
    """A filter of a list. Repeated, it matches any of its values."""

    def __init__(self, child: serializers.Field[Any, Any, Any, Any], **kwargs: Any) -> None:
        super().__init__(child=child, max_length=MAX_IN_FILTER, **{"required": False, **kwargs})

    def run_child_validation(self, data: list[Any]) -> list[Any]:
        """An error names the parameter, which has no index."""
        return [self.child.run_validation(item) for item in data]


def batch_of(item: type[Serializer]) -> BoundedListField:
    return BoundedListField(child=item(), min_length=1, max_length=MAX_IN_BATCH)


class TagsField(BoundedListField):
    child = ExactTextField(max_length=64, validators=[printable])

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=MAX_TAGS, **kwargs)

    def to_internal_value(self, data: Any) -> list[Any]:
        return list(dict.fromkeys(super().to_internal_value(data)))


@lru_cache(maxsize=16)
def local_text(moment: datetime) -> str:
    """What a DateTimeField writes, for replies that are made by hand."""
    return moment.astimezone(timezone.get_default_timezone()).isoformat()


class MomentField(serializers.DateTimeField):
    """ISO 8601; without an offset, in the configured time zone."""

    def to_internal_value(self, value: Any) -> datetime:
        try:
            moment = super().to_internal_value(value).astimezone(UTC)
        except OverflowError:
            self.fail("overflow")
        if not 1970 < moment.year < 9999:
            self.fail("overflow")
        return moment


@extend_schema_field({"type": "object", "additionalProperties": True})
class JSONObjectField(serializers.Field[dict[str, Any], Any, dict[str, Any], Any]):
    """A JSON object that can be stored and given back exactly."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise ValidationError(_("Must be a JSON object."))
        if _is_surely_fine(data):
            return data
        _check(data, level=1)
        # The quick form differs only in a number's exponent, and so is over half as long.
        is_large = len(jsontext.encode(data)) > MAX_JSON_BYTES // 2
        if is_large and len(jsontext.dumps(data).encode()) > MAX_JSON_BYTES:
            raise ValidationError(_("Must be at most %s bytes as compact JSON.") % MAX_JSON_BYTES)
        return data

    def to_representation(self, value: dict[str, Any]) -> dict[str, Any]:
        return value


def _is_surely_fine(data: dict[str, Any]) -> bool:
    """Most objects show it by their text, in which NaN would be null."""
    try:
        text = jsontext.encode(data).decode()
    except (UnicodeError, RecursionError):
        return False
    is_small = len(text) < 1024 and text.count("{") + text.count("[") <= MAX_JSON_LEVELS
    return is_small and "null" not in text and r"\u0000" not in text


def _check(value: Any, level: int) -> None:
    if isinstance(value, str):
        _check_text(value)
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise ValidationError(_("Numbers must be finite, not NaN or Infinity."))
    elif isinstance(value, dict | list):
        if level > MAX_JSON_LEVELS:
            raise ValidationError(_("Must be at most %s levels deep.") % MAX_JSON_LEVELS)
        if len(value) > MAX_JSON_BYTES:
            raise ValidationError(_("Must be at most %s bytes as compact JSON.") % MAX_JSON_BYTES)
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(inner, level + 1)


class PageQuery(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=200, default=50)
    cursor = serializers.IntegerField(
        min_value=0, max_value=2**63 - 1, required=False, help_text="Follow `next` instead."
    )


@cache
def page_of(item: type[Serializer]) -> serializers.Serializer[Any]:
    return inline_serializer(
        item.__name__.removesuffix("Serializer") + "Page",
        {"results": item(many=True), "next": serializers.URLField(allow_null=True)},
    )


class FieldErrorSerializer(Serializer):
    field = serializers.CharField(help_text="A path such as `codes[699].page`, counted from 0.")
    detail = serializers.CharField()


class ProblemSerializer(Serializer):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.CharField(help_text="Stable: match on this.")
    detail = serializers.CharField()
    errors = FieldErrorSerializer(many=True, required=False)  # type: ignore[assignment]
    scene = serializers.CharField(required=False, help_text="The code that has the `external_id`.")
    fallback = serializers.CharField(required=False, help_text="A page to open instead.")
