"""Backups that a worker makes: private, read back, counted, and missed when they fail."""

import errno
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
from django.core.files.storage import storages
from django.core.management import CommandError
from django.db.models import F

from apps.console import doctor
from apps.console.models import Backup
from apps.console.overview import Overview
from apps.core.tables import Table
from apps.qrcodes.models import SigningKey
from scenebroker import tasks
from scenebroker.backups import cipher, scheduled, schemas
from tests.backups.support import contents_of
from tests.qrcodes.support import command
from tests.support import servers

KEY = "k" * 32
_columns = {}


@pytest.fixture(autouse=True)
def folder(db, settings, tmp_path, monkeypatch):
    settings.BACKUP_HOURS, settings.BACKUP_KEEP, settings.BACKUP_KEY = 24, 2, KEY
    own = settings.STORAGES["backups"] | {"OPTIONS": {"location": tmp_path / "backups"}}
    settings.STORAGES = settings.STORAGES | {"backups": own}
    # Working them out from the migrations is most of a small backup's time.
    for table in Table.all():
        if table not in _columns:
            _columns[table] = schemas.layout_of(table, table.connection)
    monkeypatch.setattr(schemas, "layout_of", lambda table, _connection: _columns[table])
    return tmp_path / "backups"


def after(hours):
    """The task runs, so much later. Gives the names of the backups that are then stored."""
    names = ("created_at", "made_at", "read_at")
    Backup.objects.update(due_at=0, **{name: F(name) - timedelta(hours=hours) for name in names})
    tasks.back_up()
    return set(scheduled.stored_names())


def findings():
    return {each.kind: each.detail for each in Overview.read().findings() if "backup" in each.kind}


def test_one_is_made_when_it_is_due_and_only_its_own_older_ones_are_dropped(folder):
    folder.mkdir()
    (folder / "20200101T000000Z-lost.tar.enc").touch()
    strangers = set(scheduled.stored_names())
    first = after(0) - strangers
    assert len(first) == 1
    assert after(23) == first | strangers
    second = after(2) - first - strangers
    third = after(25) - second - strangers

    assert set(scheduled.stored_names()) == strangers | second | third
    assert len(second) == len(third) == 1
    assert third != first
    assert findings() == {}


def test_what_is_stored_is_of_no_use_without_the_key(folder, settings, tmp_path):
    [name] = after(0)
    with (folder / name).open("rb") as stored, cipher.in_the_clear(stored) as file:
        file.seek(0)
        (plain := tmp_path / "plain.tar").write_bytes(file.read())
    [key] = contents_of(plain)[0][0, "qrcodes_signingkey"]
    assert key["secret"] == SigningKey.objects.get().secret
    assert b"qrcodes_signingkey" in plain.read_bytes()
    assert b"qrcodes_signingkey" not in (folder / name).read_bytes()
    assert "is whole" in command("restore", "--stored", "newest", "--check")

    for settings.BACKUP_KEY in ("", "x" * 32):
        with pytest.raises(CommandError, match="BACKUP_KEY"):
            command("restore", folder / name, "--check")
    with pytest.raises(CommandError, match=name):
        command("restore", "--stored", "../db.sqlite3", "--check")


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(cipher.MAGIC * 3)])
def test_a_trial_read_finds_a_spoilt_backup_which_then_pushes_out_no_good_one(folder, harm):
    good = after(0)
    [spoilt] = after(25) - good
    harm(folder / spoilt)

    assert good < after(25)
    assert list(findings()) == ["backup_unreadable"]
    assert Backup.sound().count() == 2


def test_backups_that_fail_raise_an_alert_once_the_newest_is_too_old():
    first = after(0)
    with mock.patch.object(storages["backups"], "save", side_effect=OSError(errno.ENOSPC, "Full")):
        assert after(25) == first
        assert findings() == {}
        after(12)
        assert findings() == {"backup_overdue": "Full"}
    assert len(after(0)) == 2
    assert findings() == {}


def test_the_doctor_finds_backups_well_only_once_there_is_one(settings):
    def status():
        return next(c.status for c in doctor.examine(is_offline=True) if c.name == "backups")

    assert status() == "warning"
    after(0)
    assert status() == "ok"
    settings.BACKUP_HOURS = 0
    assert status() == "skipped"


def test_one_that_does_not_read_back_is_not_counted_or_left_behind():
    with mock.patch.object(cipher, "encrypt", lambda _plain, target: target.write(b"rubbish")):
        failed = after(0)
    assert list(findings()) == ["backup_overdue"]
    assert after(0).isdisjoint(failed)
    assert findings() == {}


@pytest.mark.slow
def test_the_newest_is_restored_from_the_storage_alone(make_stack, folder, pool):
    [name] = after(0)
    new = make_stack(tables=2, BACKUP_FOLDER=str(folder), BACKUP_KEY=KEY, BACKUP_HOURS="24")

    assert "Voided 10 codes" in new.run("restore", "--stored", "newest").stdout

    # The shell imports the models by itself.
    resume = "from scenebroker.tasks import back_up; Backup.objects.update(due_at=0); back_up()"
    new.run("shell", "-c", resume)
    assert name in scheduled.stored_names()
    assert len(scheduled.stored_names()) == 2


@pytest.mark.slow
@pytest.mark.production
def test_they_go_to_the_bucket_where_there_is_one(make_stack, tmp_path):
    with servers.SeaweedFS(tmp_path / "s3") as s3:
        stack = make_stack(**s3.settings, BACKUP_KEY=KEY, BACKUP_HOURS="24")
        stack.setup()
        stack.run("shell", "-c", "from scenebroker.tasks import back_up; back_up()")

        [stored] = s3.client().list_objects(Bucket=s3.BUCKET, Prefix="backups/")["Contents"]
        body = s3.client().get_object(Bucket=s3.BUCKET, Key=stored["Key"])["Body"].read()
        assert body.startswith(cipher.MAGIC)
        assert "is whole" in stack.run("restore", "--stored", "newest", "--check").stdout
