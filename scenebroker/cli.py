"""The `scenebroker` command, which is also manage.py."""

import gc
import os
import signal
import sys
import textwrap
from importlib.metadata import version

import django
from django.core import management
from django.core.exceptions import ImproperlyConfigured

# Before Celery puts the working directory on the path, where another `apps` may be.
import apps  # noqa: F401
from scenebroker import processes

FIRST_STEPS = ("demo", "setup", "up")


class Utility(management.ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        """Our commands with what they do, then the names of Django's."""
        if commands_only:
            return super().main_help_text(commands_only)
        owners = management.get_commands()
        ours = {name for name, app in owners.items() if app.startswith(("scenebroker", "apps."))}
        width = max(map(len, ours))
        lines = ["Usage: scenebroker COMMAND [OPTIONS]", ""]
        for name in [*FIRST_STEPS, *sorted(ours.difference(FIRST_STEPS))]:
            lines.append(f"  {name:{width}}  {self.fetch_command(name).help}")
        others = f"Django's commands work too: {', '.join(sorted(owners.keys() - ours))}."
        lines += ["", "For a command's options: scenebroker help COMMAND", ""]
        return "\n".join(lines + textwrap.wrap(others, 80))


def main() -> None:
    if sys.argv[1:] in (["version"], ["--version"]):
        print(version("scenebroker"))
        return
    os.umask(0o077)
    os.environ["DJANGO_SETTINGS_MODULE"] = os.environ.get(
        "SCENEBROKER_SETTINGS", "scenebroker.settings"
    )
    if sys.argv[1:2] == ["demo"]:
        os.environ["SCENEBROKER_DEMO"] = "starting"
    if supervisor := os.environ.pop(processes.SUPERVISED, None):
        processes.end_with_parent(int(supervisor))
    processes.allow_many_connections()
    try:
        _load_django()  # Django would go on without settings, and fail later and less clearly
        Utility(sys.argv).execute()
    except ImproperlyConfigured as error:
        sys.exit(f"scenebroker: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        if supervisor:
            # After Ctrl-C the supervisor's own signal follows, and would cut into exit handlers.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _load_django() -> None:
    """What is imported lives for ever, so looking for garbage in it only slows the start."""
    gc.disable()
    django.setup()
    processes.calm_the_collector()
    gc.enable()
