"""The part of `init` that sets up the team's repositories, and GitHub."""

import asyncio
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from schemas.base import headline
from schemas.mandate import NO_REPO
from schemas.masking import Masker
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.github import REPO_PATTERN, GitHubSettings
from schemas.settings.repo import RepoSettings, full_name
from threadwork.cli.output import inert
from threadwork.errors import UserError
from threadwork.setup.draft import Draft, quoted

TOKEN = "GITHUB_TOKEN"
APP_KEY = "GITHUB_APP_KEY"

_WHOSE = "It should be that of a machine user with write access; docs/how-to/github.md has its scopes."

_Section = TypeVar("_Section", bound=BaseModel)


class _Described(BaseModel):
    description: str | None = None


def add_repos(
    draft: Draft,
    repo: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A repository: acme/web on GitHub, or any git URL; repeatable."),
    ] = None,
    github: Annotated[
        bool | None,
        typer.Option(
            "--github/--no-github",
            help="Set up GitHub for them, with $GITHUB_TOKEN. By default, if one is there.",
        ),
    ] = None,
    github_allow: Annotated[
        list[str] | None,
        typer.Option(metavar="LOGIN", help="Who may ask on GitHub; repeatable. By default whoever can push."),
    ] = None,
    github_app: Annotated[
        tuple[str, str, Path] | None,
        typer.Option(metavar="APP_ID INSTALLATION_ID KEY_FILE", help="A GitHub App, in place of the token."),
    ] = None,
    github_api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="For Enterprise Server, https://HOST/api/v3.")
    ] = None,
) -> None:
    wanted = bool(github or github_allow or github_app)
    if not repo and draft.can_ask:
        repo = typer.prompt("Repositories, as acme/web or git URLs", NO_REPO).replace(",", " ").split()
    if not (typed := [it.strip() for it in repo or () if it != NO_REPO]) and not wanted:
        return
    from gateway.github.remotes import repo_at  # httpx is slow to import

    keys: dict[str, Any] = {"allowFrom": github_allow or ["permission:write"]}
    keys |= {"apiBaseUrl": github_api_url} if github_api_url else {}
    site = _valid(GitHubSettings, keys).site
    urls = list({full_name(url): url for url in (_url(it, site) for it in typed)}.values())
    names = [full_name(url) for url in urls if re.fullmatch(REPO_PATTERN, full_name(url))]
    listing = _valid(GitHubSettings, keys | {"repos": names})
    there = [name for url in urls if (name := repo_at(listing, url))] if github is not False else []
    if wanted and not there:
        raise UserError(f"GitHub needs a repository at {site}; give one with --repo, such as acme/web.")
    descriptions = _add_account(draft, keys | {"repos": there}, github_app) if there else {}
    draft.add_section("repos:  # any agent can work in any of them", *_entries(urls, descriptions))
    draft.steps.append("Give each of `repos` its `prepare`, and try that with `threadwork doctor --prepare`.")


def _url(typed: str, site: str) -> str:
    """A link that was copied from a browser may go on after the repository's name."""
    if match := re.fullmatch(rf"({REPO_PATTERN})|{re.escape(site)}/({REPO_PATTERN})(?:[/?#].*)?", typed):
        return f"{site}/{(match[1] or match[2]).removesuffix('.git')}"
    return _valid(RepoSettings, {"url": typed}, "--repo takes a name such as acme/web, or a URL: ").url


def _entries(urls: list[str], descriptions: dict[str, str]) -> list[str]:
    lines, taken = [], {NO_REPO}
    for url in urls:
        full = full_name(url)
        spellings = (full.rpartition("/")[2], full, f"repo-{len(taken)}")
        words = (re.sub(r"[^a-z0-9]+", "-", it).strip("-")[:64] for it in spellings)
        taken.add(name := next(word for word in words if word and word not in taken))
        lines += [f"  {quoted(name)}:", f"    url: {quoted(url)}"]
        if about := descriptions.get(full):
            lines.append(
                f"    description: {quoted(about.replace('${', '$ {'))}"
            )  # or it would name a variable
        lines += ["    # prepare: npm ci", "    # cacheKey: [package-lock.json]"]
    return lines


def _add_account(draft: Draft, keys: dict[str, Any], app: tuple[str, str, Path] | None) -> dict[str, str]:
    """Returns each repository's description."""
    if app:
        keys = {"appId": app[0], "installationId": app[1]} | keys
        key, variable, secret = "privateKey", APP_KEY, _read(app[2])
    else:
        key, variable, secret = "token", TOKEN, _token(draft)
    try:
        login, descriptions = asyncio.run(_look(_valid(GitHubSettings, keys | {key: secret})))
    except (ChannelRefused, ChannelUnavailable) as error:
        raise UserError(f"{error} Nothing was written.") from None
    print(inert(f"On GitHub it speaks as {login}, and ignores all that this account writes."))
    draft.add_channel(
        "github",
        f"{key}: {draft.secret(variable, secret)}",
        *(f"{name}: {quoted(value)}" for name, value in keys.items()),
    )
    return descriptions


def _token(draft: Draft) -> str:
    if not (token := draft.variable(TOKEN)) and draft.can_ask:
        print(f"GitHub needs a token. {_WHOSE}")
        token = str(typer.prompt("The GitHub token", hide_input=True)).strip()
    if not token:
        raise UserError(f"Export {TOKEN}, or put it in {draft.env_file}, or give --no-github. {_WHOSE}")
    if not re.fullmatch(r"[!-~]+", token):
        raise UserError(
            "The GitHub token has a space, a line break or a character of that kind; copy it again."
        )
    return token


def _read(key_file: Path) -> str:
    try:
        return key_file.expanduser().read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise UserError(f"Cannot read {key_file} ({error.strerror}); name the App's .pem file.") from None


async def _look(settings: GitHubSettings) -> tuple[str, dict[str, str]]:
    from gateway.github.api import Api

    api = Api(settings, "channels.github", Masker(()))
    try:
        login = await api.login()
        found = {repo.name: await api.get(_Described, f"/repos/{repo.name}") for repo in settings.repos}
    finally:
        await api.close()
    return login, {name: headline(repo.description or "", 300) for name, repo in found.items()}


def _valid(section: type[_Section], keys: dict[str, Any], opening: str = "") -> _Section:
    try:
        return section.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        opening = opening or f"Cannot use that as `{'.'.join(map(str, problem['loc']))}`: "
        raise UserError(f"{opening}{cause}.") from None
