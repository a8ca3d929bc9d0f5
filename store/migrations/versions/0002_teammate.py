"""What the second release adds, with a function for each topic."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _panel()
    _search()
    _transcripts()
    _checkpoints()
    _pull_requests()
    _spend()
    _notes_and_jobs()


def _panel() -> None:
    op.add_column("writes", sa.Column("cause", sa.Text(), nullable=True))
    op.create_index("ix_tickets_agent_created", "tickets", ["agent", "created_at", "phase", "id"])
    op.create_table(
        "dismissals",
        sa.Column("subject", sa.String(), primary_key=True),
        sa.Column("up_to", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "ticket_links",
        sa.Column("digest", sa.String(), primary_key=True),
        sa.Column("ticket_id", sa.String(), nullable=False, index=True),
        sa.Column("thread", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )


def _search() -> None:
    new = sa.text("is_indexed IS NULL")
    for table in ("triggers", "dispositions", "tickets", "writes"):
        op.add_column(table, sa.Column("is_indexed", sa.Boolean(), nullable=True))
        op.create_index(f"ix_{table}_unindexed", table, ["id"], sqlite_where=new, postgresql_where=new)
    op.create_table(
        "search",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False, index=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("fate", sa.String(), nullable=True),
        sa.Column("words", sa.Text(), nullable=False),
    )
    op.create_index("ix_search_order", "search", ["kind", "at", "subject", "source", "fate"])
    # The words are cut and folded already, so neither database is to parse them again.
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX search_words ON search USING gin (array_to_tsvector(string_to_array(words, ' ')))"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE search_words USING fts5"
        "(words, content=search, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER search_added AFTER INSERT ON search BEGIN"
        " INSERT INTO search_words (rowid, words) VALUES (new.id, new.words); END"
    )
    op.execute(
        "CREATE TRIGGER search_removed AFTER DELETE ON search BEGIN"
        " INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', old.id, old.words); END"
    )


def _checkpoints() -> None:
    op.create_table(
        "checkpoints",
        sa.Column("ticket_id", sa.String(), primary_key=True),
        sa.Column("folder", sa.String(), primary_key=True),
        sa.Column("turn", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("of_turn", sa.LargeBinary(), nullable=True),
        sa.Column("of_ticket", sa.LargeBinary(), nullable=True),
        sa.Column("bundle", sa.LargeBinary(), nullable=True),
    )


def _transcripts() -> None:
    op.create_table(
        "transcripts",
        sa.Column("ticket_id", sa.String(), primary_key=True),
        sa.Column("turn", sa.Integer(), primary_key=True),
        sa.Column("entry", sa.Integer(), primary_key=True),
        sa.Column("body", sa.Text(), nullable=False),
    )
    # The Inputs that the agent was given in the middle of its turn.
    op.add_column("assignments", sa.Column("steered", sa.Text(), nullable=True))


def _spend() -> None:
    op.add_column("assignments", sa.Column("repo", sa.String(), nullable=True))
    spent = ["started_at", "sender", "repo", "input_tokens", "output_tokens", "cost_usd"]
    op.create_index("ix_assignments_spend_by", "assignments", spent)
    op.create_table(
        "assessments",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("sender", sa.String(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost_usd", sa.Float(), nullable=True),
    )


def _notes_and_jobs() -> None:
    op.create_table(
        "memories",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("scope", sa.String(), nullable=False, index=True),
        sa.Column("body", sa.Text(), nullable=False),
    )
    op.create_table(
        "proposals",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("ticket_id", sa.String(), nullable=False, index=True),
        sa.Column("body", sa.Text(), nullable=False),
    )
    op.create_table(
        "jobs", sa.Column("id", sa.String(), primary_key=True), sa.Column("body", sa.Text(), nullable=False)
    )


def _pull_requests() -> None:
    op.create_table(
        "pull_requests",
        sa.Column("thread", sa.String(), primary_key=True),
        sa.Column("body", sa.Text(), nullable=False),
    )
