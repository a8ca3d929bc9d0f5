"""What `init` and `doctor` do about repositories."""

import json
import os

import pytest

from tests.harness.ports import free_port
from tests.loopback.git import LoopbackGit
from tests.loopback.github import git
from tests.loopback.github.server import LoopbackGitHub
from tests.setup.test_init import env, run  # noqa: F401 (a fixture)
from threadwork.config.load import load_deployment
from threadwork.doctor.run import examine
from threadwork.errors import UserError


async def test_init_sets_up_github_and_each_repository(env, tmp_path):  # noqa: F811
    async with LoopbackGitHub() as github:
        github.add_repo("other/web")
        init = ("init", "--agent", "sh", "--github-api-url", github.api, "--repo", "acme/web")
        for token, more, cause in (
            (None, (), "Export GITHUB_TOKEN"),
            ("ghp_wrong", (), "does not accept the credentials"),
            (github.token, ("--repo", "acme/gone"), "acme/gone.*Nothing was written"),
            (github.token, ("--repo", "web"), "such as acme/web"),
            (github.token, ("--github-allow", "@alice"), "without @"),
        ):
            env.update({"GITHUB_TOKEN": token} if token else {})
            with pytest.raises(UserError, match=cause):
                await run(*init, *more)
        assert os.listdir(tmp_path) == ["bin"]

        await run(
            *init, "--repo", f"{github.url}/other/web/pull/7", "--repo", "git@example.com:team/None.git"
        )
        del env["GITHUB_TOKEN"]
        settings = load_deployment().settings
        assert {name: repo.url for name, repo in settings.repos.items()} == {
            "web": f"{github.url}/acme/web",
            "other-web": f"{github.url}/other/web",
            "team-none": "git@example.com:team/None.git",
        }
        account = settings.accounts["github:default"]
        assert [repo.name for repo in account.repos] == ["acme/web", "other/web"]
        assert (account.token.get_secret_value(), account.allow_from) == (github.token, ("permission:write",))

        app = github.app_config()
        (tmp_path / "app.pem").write_text(app["privateKey"], newline="\r\n")
        await run(
            *init,
            "--github-app",
            str(app["appId"]),
            str(app["installationId"]),
            "app.pem",
            "--config",
            "app.yaml",
        )
        account = load_deployment(tmp_path / "app.yaml").settings.accounts["github:default"]
        assert account.private_key.get_secret_value() == app["privateKey"].strip()


@pytest.mark.full
async def test_doctor_fetches_each_repository_and_prepares_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setenv("THREADWORK_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    lib, broken, untidy = (LoopbackGit(tmp_path / "team", name) for name in ("lib", "broken", "untidy"))
    async with LoopbackGitHub() as github:
        git.create(github.repo, tmp_path)
        repos = {
            "web": github.git_url(github.repo),
            "lib": {
                "url": str(lib.path),
                "prepare": f"echo ran >> {tmp_path}/ran",
                "cacheKey": ["file", "lock"],
            },
            "broken": {"url": str(broken.path), "prepare": "echo no such package; exit 3"},
            "untidy": {"url": str(untidy.path), "prepare": "touch built"},
            "old": {"url": f"{lib.path}/", "base": "master"},
        }
        away = {"temporal": {"address": f"127.0.0.1:{free_port()}"}, "http": {"port": free_port()}}
        agents = {"main": {"executor": "command", "command": ["sh"], "sandbox": "off"}}
        config = away | {"agents": agents, "repos": repos, "channels": {"github": github.config()}}
        (tmp_path / "threadwork.yaml").write_text(json.dumps(config))

        async def doctor(prepare):
            findings = [it async for it in examine(tmp_path / "threadwork.yaml", prepare)]
            return lambda name: "\n".join(
                f"{it.status} {it.text}" for it in findings if it.subject == f"repos.{name}"
            )

        found = await doctor(False)
        assert found("web").startswith("ok") and github.repo.heads["main"][:12] in found("web")
        assert "has lock, which matches no file" in found("lib") and not (tmp_path / "ran").exists()
        assert found("old").startswith("failed") and "no branch `master`" in found("old")

        found = await doctor(True)
    assert "ok `prepare` succeeded" in found("lib") and (tmp_path / "ran").read_text() == "ran\n"
    assert "failed" in found("broken") and "no such package" in found("broken")
    assert "warning" in found("untidy") and "such as built" in found("untidy")
    assert not any((tmp_path / "state/tickets").iterdir()) and not (tmp_path / "state/prepared").exists()
