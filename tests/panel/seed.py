"""A store with a fortnight of a small team's work in it. It needs no Temporal."""

import random
from datetime import timedelta
from itertools import cycle
from types import SimpleNamespace

from schemas.address import Address
from schemas.base import headline, utcnow
from schemas.binding import Binding
from schemas.decision import Decision, Disposition
from schemas.ids import digest, session_key, ticket_id_for
from schemas.mandate import Actor, Mandate
from schemas.phrase import say
from schemas.report import Attention, Report
from schemas.settings.root import Settings
from schemas.thread import Subscription, ThreadMemory
from schemas.ticket import Ticket, TicketTerms
from schemas.trigger import Trigger
from schemas.write import Write
from store import leases, ledger, policies, threads, tickets, triggers
from store.db import dump
from store.tables import AssignmentRow, TriggerRow

DISCORD, GITHUB = "discord:default", "github:default"
RULES = [
    {"id": "red-main", "when": "CI fails on the default branch", "scope": "Find the cause and open a fix"},
    {"id": "crash-report", "when": "Someone pastes a stack trace", "scope": "Reproduce it and explain"},
]
CONFIG = {
    "temporal": {"uiUrl": "http://127.0.0.1:8233"},
    "policy": {"rules": RULES},
    "agents": {name: {"executor": "command", "command": ["sh"]} for name in ("coder", "ops")},
    "repos": {name: f"https://github.com/acme/{name}" for name in ("web", "api")},
    "channels": {
        "discord": {
            "token": "not-a-discord-token",
            "allowFrom": ["1001", "role:4177"],
            "routes": [{"channel": "2", "listen": "all"}],
        },
        "github": {"token": "not-a-github-token", "allowFrom": ["mei"], "repos": ["acme/web"]},
    },
}
PEOPLE = ("alice", "bruno", "mei", "tariq")
TASKS = (
    "Why is the checkout test flaky on main?",
    "Bump pydantic and fix what breaks",
    "Summarise yesterday's error logs",
    "Add an index for the orders report",
    "Review the rate limiter in #482",
    "Draft release notes for 2.14",
    "Why did last night's backup take three hours?",
    "Remove the unused feature flags",
    "Explain the retry logic in the billing worker",
    "Add a health check to the image service",
)


class Seeder:
    def __init__(self, session, settings):
        self.session, self.settings, self.count = session, settings, 0
        self.version, self.random = settings.current_policy.version, random.Random(1)

    def trigger(self, text, minutes_ago, *, source=DISCORD, thread=None, **fields):
        self.count += 1
        own_id, at = str(1_300_000_000_000_000_000 + self.count), utcnow() - timedelta(minutes=minutes_ago)
        home, name = thread or f"{source}:{own_id}", self.random.choice(PEOPLE)
        usual = {
            "actor": Actor(id=str(1001 + PEOPLE.index(name)), name=name),
            "link": f"https://chat.example/channels/1/2/{own_id}",
        }
        trigger = Trigger(
            id=f"{source}:{own_id}",
            threads=(home,),
            places=("2",),
            text=text,
            at=at,
            via="live event",
            reply_to=Address(thread=home, channel="2"),
            message_id=own_id,
            **usual | fields,
        )
        triggers.keep(self.session, trigger, "seed")
        self.session.get_one(TriggerRow, trigger.id).received_at = at + timedelta(seconds=1)
        return trigger

    def dispose(self, trigger, kind, reason, decision=None, **more):
        shared = {"trigger_id": trigger.id, "thread": trigger.home, "reason": reason}
        shared |= {"at": trigger.at + timedelta(seconds=2), "ticket_id": more.pop("ticket_id", None)}
        name = "d" + digest(trigger.id) if decision else None
        if decision:
            made = Decision(id=name, kind=decision, policy_version=self.version, **shared, **more)
            triggers.add_decisions(self.session, [made])
        disposition = Disposition(id=digest(trigger.id, kind), kind=kind, decision_id=name, **shared)
        triggers.add_dispositions(self.session, [disposition])

    def ticket(self, trigger, phase, report=None, *, agent="coder", error=None, **fields):
        name = ticket_id_for(trigger.id)
        self.dispose(trigger, "evaluated", say("accepted_explicit"), "accept", ticket_id=name)
        ticket = Ticket(
            id=name,
            label=headline(trigger.text),
            agent=self.settings.agents[agent].terms(agent),
            terms=TicketTerms(),
            mandate=Mandate(
                policy_version=self.version,
                scope=trigger.text,
                strength="explicit",
                sender=trigger.actor,
                source=trigger.source,
                via=trigger.via,
                trigger_id=trigger.id,
                addressed=True,
                granted_at=trigger.at,
            ),
            checked_policy=self.version,
            decisions=[],
            request=trigger,
            phase=phase,
            created_at=trigger.at,
            changed_at=trigger.at,
            subscriptions={trigger.home: "origin"},
            **fields,
        )
        self.turn(ticket, trigger, report, error)
        return ticket

    def turn(self, ticket, trigger, report, error=None):
        ticket.assignments += 1
        ticket.last_report, ticket.attention = report, report and report.attention
        began, tokens = trigger.at + timedelta(seconds=3), self.random.randrange(20_000, 90_000)
        ended = began + timedelta(seconds=95) if report else None
        row = AssignmentRow(
            id=f"{ticket.id}/{ticket.assignments}",
            ticket_id=ticket.id,
            number=ticket.assignments,
            state="ended" if report else "running",
            ending="finished" if report else None,
            agent=ticket.agent.id,
            sender=trigger.sender,
            repo=("web", "api", None)[tokens % 3],
            inputs=f'["{trigger.id}"]',
            report=dump(report) if report else None,
            input_tokens=tokens,
            output_tokens=tokens // 7,
            cost_usd=tokens / 250_000,
            started_at=began,
            ended_at=ended,
        )
        self.session.add(row)
        if report:
            write = Write(
                id="w" + digest(row.id), kind="reply", address=trigger.reply_to, ticket_id=ticket.id
            )
            text = report.attention.question if report.attention else report.text
            write = write.model_copy(update={"answers": (trigger.id,), "text": text})
            entry = ledger.enter(self.session, write, write.address, text, held=False, done=False)
            ledger.finish(self.session, write.id, "undelivered" if error else "delivered", error)
            entry.created_at = entry.finished_at = ticket.changed_at = ended
        self.save(ticket)

    def bind(self, ticket, hours):
        ticket.binding = Binding(
            id="b" + digest(ticket.id),
            account_id="default",
            channel_id="2",
            thread_id=ticket.request.message_id,
            address=ticket.requester,
            ticket_id=ticket.id,
            target_kind="subagent",
            target_session_key=session_key(ticket.agent.id, "subagent", ticket.id),
            agent_id=ticket.agent.id,
            label=ticket.agent.id,
            bound_by=ticket.mandate.sender.name,
            bound_at=ticket.created_at,
            expires_at=utcnow() + timedelta(hours=hours),
        )
        self.save(ticket)

    def save(self, ticket):
        tickets.save(self.session, ticket, False)
        listening = [Subscription(ticket=ticket.card, kind="origin")]
        memory = ThreadMemory(subscriptions=listening, binding=ticket.binding)
        threads.save(self.session, ticket.request.home, memory)

    def history(self, days, a_day):
        tasks = cycle(TASKS)
        for day in range(days):
            for _ in range(self.random.randint(a_day // 3 + 1, a_day)):
                ago, task = day * 1440 + self.random.randrange(200, 1300), next(tasks)
                done = self.ticket(self.trigger(task, ago), "ended", Report(kind="ready", text="Done."))
                thanks = self.trigger("thanks!", ago - 5, thread=done.request.home)
                self.dispose(thanks, "fanned_out", say("fanned_out", ticket=done.id), ticket_id=done.id)
                reason = say("gate_unlisted_addressed_ignored", id=2044, key="channels.discord")
                guest = Actor(id="2044", name="sam")
                self.dispose(
                    self.trigger("can you deploy my branch?", ago + 9, actor=guest), "filtered", reason
                )


def seed(session, settings, days=0, a_day=1):
    """Returns the Tickets that need a person or are running, by name."""
    s = Seeder(session, settings)
    earlier = Settings.model_validate(CONFIG | {"policy": {"acceptMode": "off", "rules": RULES[:1]}})
    for policy in (earlier.current_policy, settings.current_policy):
        policies.apply(session, policy, "config")
    for source, up, detail in ((DISCORD, True, ""), (GITHUB, False, "GitHub answered 502. Trying again.")):
        leases.take(session, source, "seed", 3600, lambda holder: True)
        leases.renew(session, source, "seed", 3600, up=up, detail=detail)
    s.history(days, a_day)

    plan = Report(
        kind="ready", text="Sessions are in one table of 2.1 million rows.\nI can copy it in batches."
    )
    asking = s.ticket(s.trigger("Move the sessions table to Postgres", 52), "waiting", plan)
    go_on = s.trigger("Good, go ahead, but keep the old table for now.", 14, thread=asking.request.home)
    s.dispose(go_on, "fanned_out", say("fanned_out", ticket=asking.id), ticket_id=asking.id)
    question = Attention(
        question="41,000 sessions have expired. Copy them too?", choices=("Copy all", "Skip them")
    )
    s.turn(asking, go_on, Report(kind="waiting", attention=question))
    s.bind(asking, 23.2)
    stuck = Report(kind="blocked", text="The staging registry refuses my login, so I cannot push the image.")
    blocked = s.ticket(s.trigger("Deploy the search fix to staging", 38), "blocked", stuck, agent="ops")
    answer = Report(kind="ready", text="The leak is in the image cache: entries are never evicted.")
    refusal = "The bot lacks Send Messages in #incidents."
    lost = s.ticket(s.trigger("Find the memory leak", 75), "ended", answer, error=refusal)
    failed = s.ticket(s.trigger("Rotate the logs", 3000), "ended", Report(kind="failed", text="Disk full."))
    working = s.ticket(s.trigger("Fix the time zone bug in invoices (#517)", 6, source=GITHUB), "working")
    s.bind(s.ticket(s.trigger("Write tests for the webhook retries", 2), "working"), 1.5)
    red = s.trigger(
        "CI failed on main: test_checkout", 95, source=GITHUB, actor=Actor(id="ci", name="CI", kind="ci")
    )
    held_back = say("would_accept", rules="red-main", because="The default branch is red.")
    s.dispose(red, "evaluated", held_back, "ignore", would_accept=True, matched_rules=("red-main",))
    return SimpleNamespace(asking=asking, blocked=blocked, lost=lost, failed=failed, working=working, red=red)
