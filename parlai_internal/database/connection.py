"""Opening, migrating and locking a database."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from parlai_internal.errors import UserError, first_line

_SECONDS_TO_WAIT = 60


class DatabaseTrouble(UserError):
    """The database, not the request, is at fault."""


class Database:
    """`kind` names what it holds, so that one PostgreSQL database can hold several kinds."""

    def __init__(self, location: str | Path, kind: str, migrations: Path) -> None:
        url = _url(str(location))
        self.kind, self.is_sqlite = kind, url.get_backend_name() == "sqlite"
        self.name = (
            str(url.database) if self.is_sqlite else url.set(drivername="postgresql", query={}).render_as_string()
        )
        self._engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url)
        try:
            self._migrate(kind, migrations)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise DatabaseTrouble(f"{self.name}: {first_line(getattr(error, 'orig', error))}.") from None

    @contextmanager
    def transaction(self, subject: str) -> Iterator[sa.Connection]:
        """Transactions about one subject take turns, across processes too. On SQLite all of them do."""
        with self._connected() as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(subject.encode()))))
            yield connection

    @contextmanager
    def exclusively(self) -> Iterator[sa.Connection]:
        """No one else writes this SQLite file meanwhile or, unless it has a write-ahead log, reads it."""
        with self._connected() as connection:
            connection.exec_driver_sql("BEGIN EXCLUSIVE")
            yield connection
            # A commit would fail if the file was closed meanwhile and another process has taken the lock.
            connection.rollback()

    @contextmanager
    def outside_transactions(self) -> Iterator[sa.Connection]:
        with self._connected() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    def _migrate(self, kind: str, migrations: Path) -> None:
        config, version_table = Config(), f"{kind}_version"
        config.set_main_option("path_separator", "newline")
        for option, folder in (("script_location", Path(__file__).parent), ("version_locations", migrations)):
            config.set_main_option(option, str(folder).replace("%", "%%"))
        with self.transaction(version_table) as connection:
            tables = sa.inspect(connection).get_table_names()
            if self.is_sqlite and tables and version_table not in tables:
                raise UserError(f"{self.name} holds other data, and is not a {kind} database.")
            config.attributes.update(connection=connection, version_table=version_table)
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise UserError(f"{self.name} was written by a later release. Upgrade parlai_internal.") from None


def _url(location: str) -> sa.URL:
    if "://" not in location:
        return sa.URL.create("sqlite", database=os.path.expanduser(location))
    scheme = location.partition("://")[0]
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise UserError("Cannot read the database URL. Write it like postgresql://USER@HOST:5432/NAME.") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if scheme == "sqlite":
        return url.set(database=url.database or ":memory:")
    raise UserError(f"A database is a file or a postgresql:// URL, not {scheme}://.")


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    if url.database != ":memory:":
        path = Path(str(url.database))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any descriptor of a file drops this process's locks on it, so one that exists is left alone.
        if not path.exists():
            path.touch(mode=0o600)
    # One connection: threads then queue for it in order, where SQLite's own waiting would starve some.
    engine = sa.create_engine(
        url,
        poolclass=sa.QueuePool,
        pool_size=1,
        max_overflow=0,
        pool_timeout=_SECONDS_TO_WAIT,
        connect_args={"timeout": _SECONDS_TO_WAIT, "check_same_thread": False, "isolation_level": None},
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")

    return engine


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    return sa.create_engine(
        url,
        pool_pre_ping=True,
        pool_timeout=_SECONDS_TO_WAIT,
        connect_args={"connect_timeout": 10},
        hide_parameters=True,
    )
