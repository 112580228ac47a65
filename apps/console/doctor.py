"""The checks of `scenebroker doctor`: the overview's findings, and what only a trial can show.

They change nothing, except that each pool costs one call to WeChat, whose image is thrown away.
"""

import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import storages
from django.db import Error as DatabaseError
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from apps.console import backups, overview
from apps.console.findings import DISK_FULL, Finding
from apps.console.heartbeats import Processes
from apps.console.models import Backup, Channel
from apps.core.cache import redis_client
from apps.core.clock import MAX_SKEW_SECONDS
from apps.core.db import identity, sql
from apps.core.encryption import WrongEncryptionKey
from apps.core.http import outbound
from apps.core.storage import disk
from apps.core.tables import MAIN, Table
from apps.qrcodes.models import Pool
from apps.wechat import client, errors, pacer, tokens
from apps.wechat.models import MiniProgram, TokenSource

MIN_KEY_CHARACTERS = 32
MIN_FREE_BYTES = 2**30
# Enough to meet another server, where an address leads to several.
TRIALS = 20


@dataclass(slots=True)
class Check:
    name: str
    title: str
    findings: list[Finding] = field(default_factory=list)
    is_skipped: bool = False

    @property
    def status(self) -> str:
        if not all(finding.is_warning for finding in self.findings):
            return "problem"
        return "warning" if self.findings else "skipped" if self.is_skipped else "ok"


def examine(*, is_offline: bool = False) -> Iterator[Check]:
    told: set[str] = set()

    def run(
        name: str, title: str, look: Callable[[], Iterable[Finding]], *, can: bool = True
    ) -> Check:
        check = Check(name, title, is_skipped=not can)
        try:
            for finding in look() if can else ():
                if finding.key in told:
                    check.is_skipped = True  # its cause is further up
                else:
                    check.findings.append(finding)
                told.update(filter(None, [finding.key]))
        except Exception as error:  # its message might quote a secret
            check.findings.append(Finding("check_failed", facts={"detail": type(error).__name__}))
        return check

    yield run("settings", _("Settings"), _settings)
    yield (databases := run("databases", _("Databases"), _databases))
    is_up = not any(
        each.kind == "check_failed" or each.facts.get("table") == MAIN.number
        for each in databases.findings
    )
    yield run("redis", "Redis", _redis, can=bool(settings.REDIS_URL))
    yield run("storage", _("Storage"), _storage)
    yield run("backups", _("Backups"), _backups, can=is_up and bool(settings.BACKUP_HOURS))
    yield run("workers", _("Workers and beat"), lambda: Processes.read().findings(), can=is_up)
    can_call = is_up and not is_offline and not disk.is_full()  # a call is written down first
    refused: set[int] = set()
    yield run(
        "credentials", _("Credentials and IP allow-list"), lambda: _tokens(refused), can=can_call
    )
    pages = run("entry_pages", _("Entry pages"), lambda: _entry_pages(refused), can=can_call)
    pages.is_skipped |= bool(refused)
    yield pages
    yield run("stock", _("Refill and stock"), _stock, can=is_up)
    yield run("alerts", _("Alert channels"), overview.of_channels, can=is_up)
    yield run("webhooks", _("Webhooks"), _webhooks, can=is_up)
    yield run("outbound", _("Outgoing URLs"), unguarded_urls, can=is_up)


def unguarded_urls() -> Iterator[Finding]:
    """Those that work only because they are not guarded."""
    apps = MiniProgram.objects.filter(is_url_guarded=False, token_source=TokenSource.URL)
    channels = Channel.objects.filter(is_url_guarded=False).exclude(encrypted_url="")
    owners: list[MiniProgram | Channel] = [*apps, *channels]
    for owner in owners:
        with suppress(WrongEncryptionKey):  # an earlier check tells of that
            url = owner.url if isinstance(owner, Channel) else owner.token_url
            if outbound.would_refuse(url):
                facts = {"owner": str(owner), "detail": urlsplit(url).hostname}
                yield Finding("unguarded_url", facts=facts)


def _webhooks() -> Iterator[Finding]:
    return (each for each in overview.Overview.read().findings() if "webhook" in each.facts)


def _settings() -> Iterator[Finding]:
    if settings.DEBUG:
        yield Finding("debug")
    if not settings.PUBLIC_URL.startswith("https://"):
        yield Finding("public_url")
    if urlsplit(settings.WECHAT_API_BASE).hostname != "api.weixin.qq.com":
        yield Finding("simulated")
    for name in ("SECRET_KEY", "ENCRYPTION_KEY"):
        if len(getattr(settings, name)) < MIN_KEY_CHARACTERS:
            yield Finding("weak_key", facts={"setting": name})


def _databases() -> Iterator[Finding]:
    for table in Table.all():
        facts = {"table": table.number}
        try:
            identity.check_table(table)
            if identity.is_behind(table):
                yield Finding("table_behind", facts=facts)
                continue
            if table.connection.vendor == "mysql" and not _is_primary(table):
                yield Finding("not_primary", facts={"number": table.number})
            if table == MAIN:
                yield from _main_table()
        except ImproperlyConfigured as error:
            yield Finding("table_wrong", facts={**facts, "detail": str(error)})
        except DatabaseError as error:  # drivers name the host and the user, never the password
            yield overview.table_down(table, str(error))


def _is_primary(table: Table) -> bool:
    """A splitting proxy sends a transaction to the primary, and plain reads elsewhere."""
    query = "SELECT @@server_id, CONCAT(@@read_only) IN ('1', 'ON') FROM core_identity"
    with table.atomic():
        writer = sql.select(table, f"{query} FOR UPDATE")
    is_read_only = any(flag for _server, flag in writer)
    return not is_read_only and all(sql.select(table, query) == writer for _trial in range(TRIALS))


def _main_table() -> Iterator[Finding]:
    in_use = set(Pool.objects.values_list("table_number", flat=True))
    for number in sorted(in_use - {table.number for table in Table.all()}):
        yield Finding("table_missing", facts={"table": number})
    before, clock, after = time.time(), MAIN.clock(), time.time()
    if (seconds := max(before - clock, clock - after)) > MAX_SKEW_SECONDS:
        yield Finding("clock", facts={"seconds": round(seconds)})


def _redis() -> Iterator[Finding]:
    try:
        with redis_client.connect(3) as connection:
            for number in range(TRIALS):
                connection.get(f"scenebroker:doctor:{number}")
    except redis.exceptions.MovedError:
        yield Finding("redis_node", "queue_stuck")
    except (redis.RedisError, ValueError) as error:
        yield Finding("redis_down", "queue_stuck", {"detail": type(error).__name__})


def _storage() -> Iterator[Finding]:
    if disk.is_full():
        yield DISK_FULL
        return
    for alias, title in {"images": _("images"), "default": _("files")}.items():
        try:
            storage = storages[alias]
            name = storage.save(f"doctor-{uuid.uuid4().hex}", ContentFile(b"trial"))
            with storage.open(name) as file:
                file.read()
            storage.delete(name)
        except Exception as error:  # each storage has errors of its own
            detail = getattr(error, "strerror", "") or type(error).__name__
            kind = "oss_endpoint" if "PublicEndpointForbidden" in detail else "storage"
            yield Finding(kind, facts={"storage": title, "detail": detail})
    if (free := shutil.disk_usage(settings.DATA_DIR).free) < MIN_FREE_BYTES:
        yield Finding("disk_low", facts={"free": filesizeformat(free)})


def _tokens(refused: set[int]) -> Iterator[Finding]:
    if not MiniProgram.objects.exists():
        yield Finding("no_app")
    for app in MiniProgram.objects.filter(retired_at=None).order_by("pk"):
        try:
            if app.token_source == TokenSource.CLASSIC:
                tokens.get_token(app)  # a fresh one would displace the one in use
            elif app.token_source != TokenSource.NONE:
                tokens.fetch_token(app)
        except errors.WeChatError as error:
            refused.add(app.pk)
            yield overview.about_app("credentials", app, error.reason, error.detail)


def _entry_pages(refused: set[int]) -> Iterator[Finding]:
    pools = Pool.objects.filter(is_retired=False).select_related("app", "generation")
    for pool in pools.order_by("app", "name"):
        if pool.app_id in refused:
            continue
        page = pool.generation.page
        try:
            client.fetch_code_image(
                pool.app, pool.generation.request_for("doctor"), _slot(pool.app)
            )
        except errors.RequestRefused as error:
            yield overview.about_pool("entry_page", pool, error.reason, f"{page}: {error.detail}")
        except errors.WeChatError as error:
            refused.add(pool.app_id)
            yield overview.about_app("wechat_errors", pool.app, error.reason, error.detail)
        else:
            if not pool.generation.check_path:
                yield Finding("page_unchecked", facts={"pool": str(pool), "detail": page})


def _slot(app: MiniProgram) -> pacer.Slot:
    for _attempt in range(50):
        if slots := pacer.claim(app, 1, pacer.Priority.WAITING):
            # One late call cannot break the limit, and a slow token must not fail the check.
            return pacer.Slot(slots[0].opens, slots[0].closes + client.CALL_SECONDS)
        time.sleep(0.1)
    raise pacer.SlotMissed


def _backups() -> list[Finding]:
    return backups.findings() or ([] if Backup.sound().exists() else [Finding("no_backup_yet")])


def _stock() -> Iterator[Finding]:
    found = overview.Overview.read().findings()
    yield from (each for each in found if "reason" in each.facts or "pool" in each.facts)
    for app in MiniProgram.objects.exclude(pk__in=Pool.objects.values("app_id")).order_by("pk"):
        yield Finding("no_pool", facts={"app": str(app)})
