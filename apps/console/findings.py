"""What can be wrong, in the words that the dashboard, the alerts and `doctor` all use."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from apps.wechat.errors import REMEDIES


class Kind(NamedTuple):
    title: StrOrPromise
    # Without one, the fact `reason` picks one of the remedies for WeChat's errors.
    remedy: StrOrPromise = ""
    is_warning: bool = False


# Incidents store these names and the facts that the titles use. Webhooks receive both.
KINDS = {
    "app_paused": Kind(_("Calls to WeChat for %(app)s are paused")),
    "pool_paused": Kind(_("Refill of %(pool)s is paused")),
    "switch_paused": Kind(_("The new version of %(pool)s cannot be stocked")),
    "refill_failing": Kind(_("Codes cannot be fetched from WeChat")),
    "wechat_errors": Kind(_("Many calls to WeChat for %(app)s are failing")),
    "url_link_missing": Kind(_("%(app)s gets no URL Link, so phones are shown a code to scan")),
    "url_link_stale": Kind(_("The URL Link of %(app)s cannot be renewed")),
    "opens_low": Kind(_("Links to %(app)s can be opened only %(left)s more times today")),
    "low_stock": Kind(
        _("%(pool)s is low on stock: %(stock)s of %(target)s"),
        _(
            "Codes are being taken faster than they are fetched. Raise the target stock, schedule "
            "stock ahead of a campaign, or slow the binds down."
        ),
    ),
    "no_worker": Kind(
        _("No worker is running"),
        _(
            "Start “scenebroker worker”, or “scenebroker up”. Scans work meanwhile, and binds "
            "while stock lasts, but nothing is refilled and scan counts stand still."
        ),
    ),
    "worker_lost": Kind(
        _("A worker has died"),
        _("The other workers carry on. Look at its log, then start it again."),
        is_warning=True,
    ),
    "no_beat": Kind(
        _("Beat is not running"),
        _(
            "Start “scenebroker beat”, or “scenebroker up”. Without it, paused pools may not be "
            "tried again and scan counts stand still."
        ),
    ),
    "queue_stuck": Kind(
        _("Tasks are not reaching the workers"),
        _(
            "Check that Redis is up, and that the workers and beat have the same REDIS_URL or data "
            "folder. If so, restart them."
        ),
    ),
    "table_down": Kind(
        _("The database of table %(table)s does not answer"),
        _("Start that database, and check its URL in the settings and the network to it."),
    ),
    "disk_full": Kind(_("The disk is full"), REMEDIES["disk_full"]),
    "webhook_failing": Kind(
        _("Webhook %(webhook)s of %(app)s is failing"),
        _("Its events wait, and are tried for three days. Its page shows each reply."),
        is_warning=True,
    ),
    "webhook_disabled": Kind(
        _("Webhook %(webhook)s of %(app)s was disabled"),
        _("Mend the receiver and enable it again: it goes on where it stopped. Or delete it."),
    ),
    "no_ticket": Kind(
        _("WeChat's tickets are not reaching the third-party platform"),
        _(
            "Check its authorization-event URL in WeChat's Open Platform, and look for refused "
            "pushes in the log. The last ticket works for 12 hours."
        ),
    ),
    "backup_overdue": Kind(
        _("The backup that is due every %(hours)s h has not been made"),
        _(
            "Check that a worker runs, that the storage or BACKUP_FOLDER works, and that the data "
            "folder has room for a backup twice over. Meanwhile, run “scenebroker backup FILE”."
        ),
    ),
    "no_backup_yet": Kind(
        _("No scheduled backup has been made yet"),
        _("A worker begins the first within 5 minutes of its start. Check again after that."),
        is_warning=True,
    ),
    "backup_unreadable": Kind(
        _("The backup %(name)s cannot be read"),
        _("Check the storage and BACKUP_KEY. It does not count among those that are kept."),
        is_warning=True,
    ),
    "no_channel": Kind(
        _("Nobody is alerted when something goes wrong"),
        _("Add an alert channel in the admin."),
        is_warning=True,
    ),
    "channel_failing": Kind(
        _("Alerts to %(channel)s are not getting through"),
        _("Check the channel's address and secret, then send a test message."),
        is_warning=True,
    ),
    # Somebody meant these, so they raise no alert.
    "pool_suspended": Kind(
        _("%(pool)s is suspended"),
        _("Scans of all its codes are refused until it is resumed."),
        is_warning=True,
    ),
    "tags_suspended": Kind(
        _("Suspended tags in %(app)s: %(count)s"),
        _("Scans of codes with these tags are refused until they are resumed."),
        is_warning=True,
    ),
    "codes_suspended": Kind(
        _("Suspended codes in %(pool)s: %(count)s"),
        _("Their scans are refused until each is resumed."),
        is_warning=True,
    ),
    # The rest come from `doctor` alone.
    "credentials": Kind(_("%(app)s gets no access token")),
    "entry_page": Kind(_("WeChat makes no code for %(pool)s")),
    "page_unchecked": Kind(
        _("The entry page of %(pool)s is not checked"),
        _("Make sure that it exists in that version: WeChat makes the code either way."),
        is_warning=True,
    ),
    "no_app": Kind(_("There is no mini program yet"), _("Run “scenebroker setup”.")),
    "no_pool": Kind(
        _("%(app)s has no pool, so it can bind no code"),
        _("Save the mini program in the admin, which gives it the pool “default”."),
        is_warning=True,
    ),
    "table_wrong": Kind(
        _("The database of table %(table)s cannot be used"),
        _("Correct the database, or its URL in the settings."),
    ),
    "table_behind": Kind(
        _("Table %(table)s is not migrated"),
        _("Run “scenebroker setup” the first time, and “scenebroker migrate” after an upgrade."),
    ),
    "table_missing": Kind(
        _("Pools live in table %(table)s, which is not configured"),
        _("Set TABLE_%(table)s_DATABASE_URL as on the other servers."),
    ),
    "not_primary": Kind(
        _("The address of table %(number)s does not lead to its primary alone"),
        _(
            "Use the primary's own address, not a replica's or a read/write-splitting proxy's. "
            "A read that lags can give a scan the wrong answer."
        ),
    ),
    "redis_node": Kind(
        _("REDIS_URL names one node of a Redis Cluster"),
        _("Use the address of the cluster's proxy, or a Redis that is not a cluster."),
    ),
    "oss_endpoint": Kind(
        _("OSS refuses its public endpoint for %(storage)s"),
        _(
            "Run on Alibaba Cloud in the bucket's region, and set S3_ENDPOINT_URL to the internal "
            "endpoint: https://s3.oss-REGION-internal.aliyuncs.com."
        ),
    ),
    "redis_down": Kind(
        _("Redis does not answer"), _("Start Redis, and check REDIS_URL and the network to it.")
    ),
    "storage": Kind(_("The storage for %(storage)s does not work"), REMEDIES["storage"]),
    "disk_low": Kind(
        _("The disk has only %(free)s free"),
        _("Make room or lower the target stock. Each code takes about 95 KB."),
        is_warning=True,
    ),
    "debug": Kind(
        _("DEBUG is on"), _("Unset it: error pages would show settings."), is_warning=True
    ),
    "public_url": Kind(
        _("PUBLIC_URL is not an HTTPS address"),
        _(
            "Set it to the address at which phones reach this service, and add that to the request "
            "domains in the WeChat console. A released mini program calls nothing else."
        ),
        is_warning=True,
    ),
    "simulated": Kind(
        _("WECHAT_API_BASE is not WeChat"),
        _("Unset it in production, unless it is your proxy: a simulator's codes open nothing."),
        is_warning=True,
    ),
    "weak_key": Kind(
        _("%(setting)s is short"),
        _("Change to one of at least 32 random characters."),
        is_warning=True,
    ),
    "clock": Kind(
        _("This server's clock is %(seconds)s s away from the database's"),
        _("Turn on NTP on both. Expiry times go by the database's clock."),
        is_warning=True,
    ),
    "unguarded_url": Kind(
        _("The URL of %(owner)s leads to an address that is not public"),
        _(
            "It works, since it was not entered under the present rules. If it is meant, add its "
            "network to OUTBOUND_ALLOWED_NETWORKS. If not, change it in the admin."
        ),
        is_warning=True,
    ),
    "check_failed": Kind(
        _("This check could not be made"), _("Mend any problem above, then run it again.")
    ),
}


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    # Findings with one key have one cause.
    key: str = ""
    # JSON, without secrets. `detail` is somebody else's text, such as WeChat's message.
    facts: dict[str, Any] = field(default_factory=dict)
    # None for the whole installation: everyone is told, so it names no mini program.
    app_id: int | None = None
    # Shown, but no reason for an alert: another finding explains it, or it is mending.
    is_quiet: bool = False
    # The admin's page at which to see to it.
    url: str = ""

    @property
    def title(self) -> str:
        return str(KINDS[self.kind].title) % self.facts

    @property
    def remedy(self) -> str:
        if remedy := KINDS[self.kind].remedy:
            return str(remedy) % self.facts
        return str(REMEDIES.get(self.facts["reason"], ""))

    @property
    def detail(self) -> str:
        return str(self.facts.get("detail", ""))

    @property
    def is_warning(self) -> bool:
        return KINDS[self.kind].is_warning

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "level": "warning" if self.is_warning else "problem",
            "title": self.title,
            "remedy": self.remedy,
            "facts": self.facts,
        }


DISK_FULL = Finding("disk_full", "disk_full")
