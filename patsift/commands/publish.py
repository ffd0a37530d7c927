"""`publish`: files to the queue."""

from contextlib import closing

from patsift.commands import Commands
from patsift.commands.reading import Check, Column, DateOrder, Encoding, Files
from schemas.errors import UnavailableError

# Confirmed together, since each wait for a confirmation is a write to the broker's disk.
EVENTS_PER_CONFIRM = 100


def register(commands: Commands) -> None:
    commands.root.command()(publish)


def publish(
    files: Files,
    encoding: Encoding = "utf-8",
    column: Column = None,
    date_order: DateOrder = None,
    check: Check = False,
) -> None:
    """Send filings to the queue. They wait there if no worker runs yet."""
    from patsift.progress import with_progress
    from patsift.readers.input_files import InputFiles
    from schemas.batches import batched
    from schemas.settings import Settings
    from workers.queue.broker import broker_url
    from workers.queue.messages import event_message
    from workers.queue.publisher import Publisher

    records = InputFiles(files, encoding, column, date_order)
    if check:
        records.check()
        return
    settings = Settings()
    broker_url(settings)
    confirmed = 0
    with closing(Publisher(settings)) as publisher:
        for events in batched(with_progress(records, "Publishing", "filings"), EVENTS_PER_CONFIRM):
            try:
                publisher.send([event_message(event.to_json().encode()) for event in events])
            except UnavailableError as error:
                so_far = f". {confirmed:,} were confirmed; sending them again is safe" if confirmed else ""
                raise UnavailableError(f"{error}{so_far}") from None
            confirmed += len(events)
    print(f"Published {confirmed:,}.")
    records.finish()
