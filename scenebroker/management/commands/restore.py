from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import storages
from django.core.management import CommandError, CommandParser
from django.utils import timezone

from apps.core.db.restores import REST_DAYS
from apps.core.management.base import BaseCommand, interruptible
from scenebroker.backups import cipher, restoring, scheduled
from scenebroker.backups.archive import BackupError, Manifest


class Command(BaseCommand):
    help = "Fill empty databases and storage from a backup, on SQLite or MySQL."
    refusals = (BackupError,)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="made by `scenebroker backup`")
        parser.add_argument(
            "--stored", action="store_true", help="FILE is a scheduled backup's name, or `newest`"
        )
        parser.add_argument("--check", action="store_true", help="only test that the file is whole")

    def handle(self, *, file: Path, check: bool, stored: bool, **_: Any) -> None:
        with interruptible(), self.failing_with("Nothing was restored."), ExitStack() as files:
            source = files.enter_context(_open_stored(str(file)) if stored else file.open("rb"))
            if not source.seekable():
                raise CommandError("A backup is read twice, so it cannot come from a pipe.")
            backup = files.enter_context(cipher.in_the_clear(source))
            if check:
                manifest = restoring.check(backup, self.progress)
                self.stdout.write(f"The backup of {_time_of(manifest)} is whole.")
                return
            manifest, done = restoring.restore(backup, watch=self.progress)
        self.stdout.write(
            f"Restored {done.rows:,} rows and {done.files:,} files, as of {_time_of(manifest)}.\n"
            f"Voided {done.voided:,} codes of the stock, which may have been printed since, and "
            "moved ids ahead. Refill fetches new ones.\n"
            "To bring back what was bound or made since: scenebroker recover FILE\n"
            f"No ended code or link is purged for {REST_DAYS} days, since a renewal may be undone."
        )
        if done.blanks:
            self.stdout.write(
                f"{done.blanks:,} printed blanks were not bound yet. Any that were bound since "
                "are blank again: recover them before others can bind them."
            )
        if not manifest.has_files:
            self.stdout.write("The backup has no images. Keep the old storage, or copy it.")
        if not restoring.has_its_key(manifest):
            self.stdout.write(
                "ENCRYPTION_KEY is not in a backup, and the one here is not the one it was made "
                "with. Codes and links work, but refill does not until you set that key or enter "
                "each AppSecret again."
            )


def _open_stored(name: str) -> IO[bytes]:
    if not (names := scheduled.stored_names()):
        raise BackupError("The storage has no backup. Check the S3 settings, or BACKUP_FOLDER.")
    if name not in [*names, "newest"]:
        raise BackupError(f"Name `newest`, or one of these: {', '.join(names)}.")
    return storages["backups"].open(names[-1] if name == "newest" else name)


def _time_of(manifest: Manifest) -> str:
    return (
        f"{timezone.localtime(datetime.fromtimestamp(manifest.made_at, UTC)):%Y-%m-%d %H:%M:%S %z}"
    )
