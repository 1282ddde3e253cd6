"""A repository's settings in force, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.config import Problem, Setting, SettingsInForce, combine
from bot.render.figures import date_and_time
from bot.services.settings_files import PATH, find_unmatched
from bot.store import repositories
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.dashboard.layout import Block, Notice, Page
from bot.web.dashboard.pages.usage import FULL_PAGE_ROWS
from bot.web.dashboard.tables import Cell, Column, Table

NOT_READ = f"The bot has not read {PATH} yet. It does so with the next run, or the next command."


@dataclass(frozen=True, slots=True)
class SettingsDetails:
    in_force: SettingsInForce
    unmatched: Sequence[Setting]
    read: datetime


def describe_settings(connection: Connection, repository: StoredRepository) -> SettingsDetails | None:
    if not (files := repositories.get_settings_files(connection, repository.scope)):
        return None
    in_force, read = combine(files), datetime.fromtimestamp(min(file.fetched for file in files), UTC)
    return SettingsDetails(in_force, find_unmatched(connection, repository.scope, in_force.settings), read)


def build_settings_page(details: SettingsDetails | None) -> Page:
    if not details:
        return Page("Settings", [Notice(NOT_READ)], has_period=False, has_branch=False)

    def note(setting: Setting) -> Cell:
        is_idle = setting in details.unmatched
        return Cell(setting.explain(is_idle=is_idle), tone="bad" if is_idle else "")

    columns: list[Column[Setting]] = [
        Column("Setting", lambda one: Cell(".".join(one.key), is_code=True), "text"),
        Column("Value", lambda one: Cell(one.value, is_code=True), "text"),
        Column("From", lambda one: Cell(one.origin) if one.origin else Cell("default", tone="muted"), "detail"),
        Column("Note", note, "detail"),
    ]
    mistakes: list[Column[Problem]] = [
        Column("Setting", lambda one: Cell(one.key, is_code=True), "text"),
        Column("File", lambda one: Cell(one.file), "text"),
        Column("What to do", lambda one: Cell(one.advice), "detail"),
    ]
    chosen_first = sorted(details.in_force.settings, key=lambda one: not one.origin)
    blocks: list[Block] = [Table("settings", "In force", columns, chosen_first, visible_rows=FULL_PAGE_ROWS)]
    if problems := details.in_force.problems:
        blocks.insert(0, Table("mistakes", "Needs attention", mistakes, problems))
    subtitle = f"As read on {date_and_time(details.read)}. Any slash command reads them again."
    return Page("Settings", blocks, subtitle, has_period=False, has_branch=False)
