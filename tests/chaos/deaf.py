"""The `threadwork` command, deaf to the feature that is its first argument. It shows that the checker can fail."""

import runpy
import sys

from gateway.inbox import TemporalInbox

MISSED = {
    "DMs": lambda trigger: trigger.direct,
    "edits": lambda trigger: trigger.kind == "edit",
    "deletions": lambda trigger: trigger.kind == "deletion",
    "files": lambda trigger: trigger.attachments,
    "slash commands": lambda trigger: trigger.via == "slash command",
    "buttons": lambda trigger: trigger.via == "button",
}

if __name__ == "__main__":
    is_missed, submit = MISSED[sys.argv.pop(1)], TemporalInbox.submit
    TemporalInbox.submit = lambda inbox, triggers: submit(inbox, [it for it in triggers if not is_missed(it)])
    runpy.run_module("threadwork", run_name="__main__")
