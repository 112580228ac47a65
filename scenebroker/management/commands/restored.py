from typing import Any

from apps.core.db.migrating import migrate_tables
from apps.core.db.restores import REST_DAYS
from apps.core.management.base import BaseCommand
from scenebroker.backups.moving_on import move_on


class Command(BaseCommand):
    help = "Run after a clone, or a restore by other tools: voids stock that may be in print."

    def handle(self, **_: Any) -> None:
        migrate_tables()
        for table, count in move_on(actor="command:restored").items():
            self.stdout.write(f"Table {table.number}: voided {count} codes and moved ids ahead.")
        self.stdout.write(f"No ended code or link is purged for {REST_DAYS} days.")
