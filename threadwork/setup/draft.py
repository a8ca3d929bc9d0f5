"""The config that `init` is putting together, and the secrets that go beside it. It overwrites nothing."""

import json
import os
import re
import sys
from pathlib import Path

from threadwork.config.load import CONFIG_FILE, Locations
from threadwork.config.schema import SCHEMA_FILE
from threadwork.config.variables import BadReference, Unset, Variables
from threadwork.errors import UserError

_HEADER = (
    f"# yaml-language-server: $schema={SCHEMA_FILE.as_uri()}",
    "# Threadwork's config. docs/reference/configuration.md has every key, and `threadwork doctor` checks it.",
)

UNLISTED_REPLY = (
    'unlistedReply: "I may not work for you yet. Ask whoever set me up to add you."  # say who that is'
)


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON is YAML


class Draft:
    def __init__(self, config: Path | None) -> None:
        self.path = (config or Locations().config or CONFIG_FILE).expanduser()
        if os.path.lexists(self.path):
            raise self._exists()
        self.env_file = self.path.with_name(".env")
        self.can_ask = sys.stdin.isatty() and sys.stdout.isatty()
        self.lines = [*_HEADER]
        self.steps: list[str] = []  # what is left for a person to do
        self.channels: list[str] = []  # the kinds that are set up
        self._saved = Variables(self.env_file)
        self._secrets: dict[str, str] = {}

    def add_channel(self, kind: str, *lines: str) -> None:
        """The section `channels.<kind>`, from lines of YAML."""
        self.lines += [] if self.channels else ["", "channels:"]
        self.lines += [f"  {kind}:", *(f"    {line}" for line in lines)]
        self.channels.append(kind)

    def add_section(self, *lines: str) -> None:
        """One at the top level. `channels` stays last, since more may be added to it."""
        at = self.lines.index("channels:") - 1 if self.channels else len(self.lines)
        self.lines[at:at] = ["", *lines]

    def variable(self, name: str) -> str | None:
        """As the config would read it: from the environment, else from `.env`."""
        try:
            return self._saved.substitute(f"${{{name}}}", secret=True)
        except Unset:
            return None
        except BadReference as error:
            raise UserError(str(error)) from None

    def secret(self, name: str, value: str) -> str:
        """Returns what the config says in its place."""
        if not self._saved.in_file(name):
            self._secrets[name] = value
        elif self._saved.in_file(name) != {value}:
            raise UserError(f"{self.env_file} has another {name}, and is left as it is; remove that line.")
        return quoted(f"${{{name}}}")

    def write(self) -> list[Path]:
        """The secrets come first, so that a failure leaves no config that cannot be read."""
        try:
            if self._secrets:
                with open(self.env_file, "a", encoding="utf-8", opener=_private) as file:
                    file.write("\n" if file.tell() else "")
                    file.writelines(f"{name}={_for_env(value)}\n" for name, value in self._secrets.items())
                self.steps.append(f"Keep {self.env_file} out of version control.")
            with self.path.open("x", encoding="utf-8") as file:
                file.write("\n".join([*self.lines, ""]))
        except FileExistsError:
            raise self._exists() from None
        except OSError as error:
            raise UserError(
                f"Cannot write {error.filename} ({error.strerror}); name another place with --config."
            ) from None
        return [self.path, self.env_file] if self._secrets else [self.path]

    def _exists(self) -> UserError:
        return UserError(f"{self.path} exists, and is left as it is; name a new file with --config.")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _for_env(value: str) -> str:
    return value if re.fullmatch(r"[\w./+=:-]+", value) else quoted(value)
