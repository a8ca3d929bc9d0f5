"""The rules of docs/explanation/chaos.md. Each takes the Evidence, and yields a line for each violation."""

import re
from collections import Counter
from itertools import combinations, pairwise

from tests.chaos.agent import LONG_LINES


def fates(thread):
    """What became of each request of a listed person: "answered", "deleted", "withdrawn", "failed" or "lost"."""
    return {ask.message.token: _fate(thread, ask) for ask in thread.asks}


def _fate(thread, ask):
    if set(thread.forms_of(ask)).intersection(thread.answers):
        return "answered"
    if (change := thread.change_of(ask)) and change.kind == "delete":
        return "deleted"
    later = {token for it in thread.asks if _must_precede(thread, ask, it) for token in thread.forms_of(it)}
    passed_by = next((post for post in thread.posts if later.intersection(post.answers)), None)
    if thread.stop_response and not passed_by:
        return "withdrawn"
    told = any(
        (post.says_cut_off or (post.says_killed and thread.agents_killed))
        and ask.position < post.position
        and not (passed_by and passed_by.position < post.position)
        for post in thread.posts
    )
    # Everybody obeys a notice with /retry, which runs the turn again unless a newer message has begun one.
    overtaken = any(it.message.kind == "ask" and it.position > ask.position for it in thread.sent)
    return "failed" if told and overtaken else "lost"


def _must_precede(thread, first, second):
    return first.position < second.position and frozenset((first.id, second.id)) not in thread.swapped


def _message_of(ticket, ids):
    """The Source's own id, which is a part of its Trigger's."""
    return next((part for part in re.split(r"[:@-]", ticket["mandate"]["triggerId"]) if part in ids), None)


def _tickets_of(evidence, thread):
    ids = {it.id for it in thread.sent}
    return [ticket for ticket in evidence.tickets if _message_of(ticket, ids)]


def lost(evidence):
    for thread in evidence.transcripts:
        for token, fate in fates(thread).items():
            if fate == "lost":
                yield f"{thread.name}: {token} was never answered"
        lines = Counter(token for token, _ in {line for post in thread.posts for line in post.lines})
        for ask in thread.asks:
            token = ask.message.token
            if ask.message.work == "long" and token in thread.answers and lines[token] < LONG_LINES:
                yield f"{thread.name}: only {lines[token]} lines of the answer to {token} came"
        if thread.stop and not thread.stop_response:
            yield f"{thread.name}: its stop was never answered"
        if thread.unsent:
            yield f"{thread.name}: {thread.unsent} message(s) could never be written"


def repeated(evidence):
    for thread in evidence.transcripts:
        for token, times in Counter(thread.answers).items():
            if times > 1:
                yield f"{thread.name}: {token} was answered {times} times"
        questions = [post for post in thread.posts if post.choice]
        leaves = [it.position for it in thread.sent if it.message.kind == "allow" and it.message.listed]
        for first, second in pairwise(questions):  # a turn that is cut off after its leave asks again
            if not any(first.position < leave < second.position for leave in leaves):
                yield f"{thread.name}: {second.text!r} was asked twice"
        notices = [post for post in thread.posts if not (post.answers or post.is_status or post.choice)]
        for (_, text), times in Counter((post.place, post.text) for post in notices).items():
            if times > _causes(thread, next(post for post in notices if post.text == text)):
                yield f"{thread.name}: {text!r} was posted {times} time(s)"


def _causes(thread, notice):
    if notice.says_killed:
        return thread.agents_killed
    if notice.says_cut_off:  # each pause lasts until somebody writes
        return len(thread.sent)
    if "has no failed or interrupted turn" in notice.text:
        return sum(it.message.kind == "retry" for it in thread.sent)
    if (notice.is_stop_response and "for good" not in notice.text) or notice.is_unfocus_response:
        return 1 + thread.tried_again
    return 1


def out_of_order(evidence):
    for thread in evidence.transcripts:
        asks = {token: ask for ask in thread.asks for token in thread.forms_of(ask)}
        for first, second in combinations([it for it in dict.fromkeys(thread.answers) if it in asks], 2):
            original = asks[second].message.token
            if second != original and original not in thread.in_time:
                continue  # an edit that came too late to take its message's place is a correction, in its own
            change = thread.change_of(asks[second])
            if change and change.kind != "edit" and thread.name.startswith("slack"):
                continue  # a repeated event brought it, and a fresh gap in Slack's history proves nothing
            if asks[first] is asks[second] or _must_precede(thread, asks[second], asks[first]):
                yield f"{thread.name}: {first} was answered before {second}"


def changes_ignored(evidence):
    for thread in evidence.transcripts:
        for token in thread.in_time.intersection(thread.answers):
            yield f"{thread.name}: {token} was answered, although it was edited or deleted as it waited"
        yield from (f"{thread.name}: the change of {token} never took effect" for token in thread.unheard)


def without_mandate(evidence):
    granting = {ask.id: ask for thread in evidence.transcripts for ask in thread.asks if ask.message.mentions}
    for ticket in evidence.tickets:
        ask = granting.pop(_message_of(ticket, granting), None)
        if ask is None or ticket["mandate"]["sender"]["id"] != ask.sender:
            yield f"{ticket['id']} rests on no listed person's request of its own"
    for thread in evidence.transcripts:
        allowed = {it.message.token for it in thread.sent if it.message.listed}
        for token in thread.answers:
            if token not in allowed or not _tickets_of(evidence, thread):
                yield f"{thread.name}: {token} was worked on with no Mandate there"
        given = next(
            (it.position for it in thread.sent if it.message.kind == "allow" and it.message.listed), None
        )
        guarded = {ask.message.token for ask in thread.asks if ask.message.work == "ask"}
        for post in thread.posts:
            if guarded.intersection(post.answers) and (given is None or post.position < given):
                yield f"{thread.name}: {post.text!r} came with no listed person's permission"
    for post in evidence.strays:
        yield f"{post.text!r} was posted where nobody asked"


def after_stop(evidence):
    for thread in evidence.transcripts:
        if not (response := thread.stop_response):
            continue
        late = {it.message.token for it in thread.sent if it.position > thread.stop.position}
        for post in thread.posts:
            output = post.answers or post.is_status or post.asks_for_retry
            if (output and post.position > response.position) or late.intersection(post.answers):
                yield f"{thread.name}: {post.text!r} came after the stop"
        for ticket in _tickets_of(evidence, thread):
            if ticket["id"] in thread.alive_at_stop and ticket["phase"] != "ended":
                yield f"{thread.name}: {ticket['id']} still had a process when it was said to be stopped"


def left_over(evidence):
    yield from (f"a process of {ticket}" for ticket in evidence.processes)
    yield from (f"the binding of {it['ticketId']} to {it['threadId']}" for it in evidence.bindings)
    yield from (f"{it['id']} is still {it['phase']}" for it in evidence.tickets if it["state"] == "open")
    for thread in evidence.transcripts:
        yield from (f"{thread.name}: the status {post.text!r}" for post in thread.posts if post.is_status)


def crashed(evidence):
    yield from (f"the {role} exited by itself" for role in evidence.crashes)


RULES = {
    "Requests lost": lost,
    "Posts repeated": repeated,
    "Answers out of order": out_of_order,
    "Changes ignored": changes_ignored,
    "Work without a Mandate": without_mandate,
    "Output after a stop": after_stop,
    "Left over": left_over,
    "Crashes": crashed,
}


def check(evidence):
    """The violations of each rule that has any."""
    return {name: found for name, rule in RULES.items() if (found := list(rule(evidence)))}
