"""The guide, from a fresh home folder, with a real `pip install`. Only the ports differ."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack

import pytest

from tests.clients.phone import Phone
from tests.clients.projects import TARGET, follow_the_guide
from tests.clients.support import ROOT, copy_of, examples, run
from tests.support.stack import Api
from tests.support.waiting import eventually, free_port, is_listening


@pytest.mark.slow
def test_the_guide_leads_from_nothing_to_a_scanned_code(tmp_path):
    port, wechat_port = free_port(), free_port()
    url, home, clone = (
        f"http://127.0.0.1:{port}",
        tmp_path / "home",
        copy_of(ROOT, tmp_path / "clone"),
    )
    install, _, set_up, up, stock, bind, rebind, simulator, rehearse, read = (
        block.replace(":8000", f":{port}")
        .replace(":8900", f":{wechat_port}")
        .replace("~/", f"{home}/")
        for block in examples("start/guide.md", "sh")
    )
    own = {name: text for name, text in os.environ.items() if not name.startswith("SCENEBROKER")}
    environment = own | {"WECHAT_SECRET": "any", "SCENEBROKER_URL": url}

    def terminal(*blocks):
        return run("bash", "-ec", "\n".join(blocks), cwd=clone, env=environment)

    def leave_running(*blocks, port):
        script = f"{''.join(blocks).strip()} --port {port}"
        process = subprocess.Popen(["bash", "-ec", script], env=environment, start_new_session=True)
        running.callback(process.wait)
        running.callback(os.killpg, process.pid, signal.SIGTERM)
        eventually(lambda: is_listening(port), 120)

    with ExitStack() as running:
        key = re.search(r"API key: +(\S+)", terminal(install, rehearse, set_up))[1]
        leave_running(f"cd {home}\n", rehearse, simulator, port=wechat_port)
        leave_running(f"cd {home}/scenebroker; . bin/activate\n", rehearse, up, port=port)
        eventually(
            lambda: Api(url, key).get("/v1/pools/default").json()["stock"]["unbound"] == 200, 120
        )

        environment["SCENEBROKER_DATA"] = str(home / "unused")
        stock = stock.replace("sb_…", key)
        printed = terminal(stock, bind, read)
        assert '"unbound":200' in printed
        assert bind.rpartition("# ")[2] in printed
        assert "page='pages/router/router'" in printed

        image = (home / "scenebroker/code.jpg").read_bytes()
        project = follow_the_guide(tmp_path / "app", clone, url)
        appid = re.search(r"--appid (\w+)", set_up)[1]
        phone = running.enter_context(Phone(url, project, appid=appid))
        screen = phone.scan(image)
        assert (screen.stack, screen.data) == ([TARGET], {"id": 42})
        terminal(stock, bind, rebind)
        eventually(lambda: phone.scan(image).data == {"id": 43})
