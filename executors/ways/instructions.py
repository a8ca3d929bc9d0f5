"""The team's `instructions` for one turn."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from executors.directory import TicketDirectory
from executors.errors import TurnFailed
from executors.ways.paths import path_of
from schemas.deployment import Deployment
from schemas.settings.repo import config_key
from schemas.settings.root import Settings
from schemas.settings.ways import MAX_INSTRUCTION_CHARS, InstructionSettings
from schemas.turn import Turn

_MAX_BYTES = 4 * MAX_INSTRUCTION_CHARS + 4


def instructions_for(deployment: Deployment, turn: Turn, directory: TicketDirectory) -> str:
    """From the widest to the narrowest."""
    given = _settings_for(deployment, turn, directory)
    return "\n\n".join(text for key, it in given if it and (text := text_of(deployment, key, it)))


def every_instruction(settings: Settings) -> list[tuple[str, InstructionSettings]]:
    """With its key in the config."""
    found = [("instructions", settings.instructions)]
    found += ((f"agents.{name}.instructions", agent.instructions) for name, agent in settings.agents.items())
    found += (_of_repo(settings, name) for name in settings.every_repo)
    for source, account in settings.accounts.items():
        found += ((f"{settings.key_of(source)}.routes", route.instructions) for route in account.routes)
    return [(key, given) for key, given in found if given]


def instructions_of_repo(deployment: Deployment, name: str) -> str:
    key, given = _of_repo(deployment.settings, name)
    return text_of(deployment, key, given) if given else ""


def _of_repo(settings: Settings, name: str) -> tuple[str, InstructionSettings | None]:
    repo = settings.every_repo.get(name)
    return f"{config_key(name)}.instructions", repo.instructions if repo else None


def _settings_for(
    deployment: Deployment, turn: Turn, directory: TicketDirectory
) -> Iterator[tuple[str, InstructionSettings | None]]:
    settings, mandate = deployment.settings, turn.mandate
    yield "instructions", settings.instructions
    yield f"agents.{turn.agent_id}.instructions", settings.agents[turn.agent_id].instructions
    for checkout in directory.checkouts():
        yield _of_repo(settings, checkout.name)
    if account := settings.accounts.get(mandate.source):
        for route in account.routes_in(mandate.places):
            yield f"{settings.key_of(mandate.source)}.routes", route.instructions


def text_of(deployment: Deployment, key: str, given: InstructionSettings) -> str:
    """Raises TurnFailed, since work without the team's rules is worse than none."""
    text = _read(path_of(deployment, given.file), key) if given.file else given.text or ""
    return text.replace("\r\n", "\n").strip()


def _read(path: Path, key: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES)
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves it
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig") if len(data) < _MAX_BYTES else None
    except OSError as error:
        raise TurnFailed(
            f"`{path}` cannot be read ({error.strerror}). Create it, or correct `{key}`."
        ) from None
    except UnicodeError:
        raise TurnFailed(f"`{path}`, in `{key}`, is not UTF-8. Save it as that.") from None
    if text is None or len(text) > MAX_INSTRUCTION_CHARS:
        raise TurnFailed(
            f"`{path}`, in `{key}`, has over {MAX_INSTRUCTION_CHARS:,} characters. Move the details to a skill."
        )
    return text
