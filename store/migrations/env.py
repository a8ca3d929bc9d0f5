"""Alembic's entry point. `store.migrate` passes the connection, inside its transaction."""

from alembic import context

from store.tables import TriggerRow

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=TriggerRow.metadata,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
