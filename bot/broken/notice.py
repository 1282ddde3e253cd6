"""What a merged pull request is told when it broke its base branch."""

from bot.broken.model import Breakage
from bot.model.result import Notice
from bot.render.after_merge import MAX_NAME_LENGTH, describe_place
from bot.render.figures import date_and_time
from bot.render.text import code, code_block, join_with_and, link, paragraphs, pluralise


def write_notice(found: Breakage) -> Notice:
    """`found` is as it is told to that pull request. The text changes only when there is news."""
    branch, place = code(found.branch, MAX_NAME_LENGTH), describe_place(found)
    jobs = join_with_and(found.jobs, lambda name: code(name, MAX_NAME_LENGTH))
    if not found.pull:
        return Notice(
            headline=f"Correction: this merge is not to blame for breaking {branch}",
            body=f"{place}: this comment had blamed the merge for {jobs}, and takes that back. {found.reason}",
        )
    began = f"began to fail with {link('the run of this merge', found.run_url)}"
    if len(found.commits) > 1:
        began = f"began to fail in {link('a run that held this merge', found.run_url)}"
    step = f", in {link(code(found.step), found.job_url)}" if found.step else ""
    what = paragraphs(f"{place}: {jobs} {began}{step}.", code_block(found.cause))
    if found.recovered:
        mended = f"{link('Mended', found.mended_url)} on {date_and_time(found.recovered)}."
        return Notice(headline=f"{branch} was red after this merge, and is mended", body=paragraphs(what, mended))
    advice = (
        f"**Next:** fix or revert it. If you doubt the cause, re-run the last green run of {branch}: "
        "should that fail alike, this notice is taken back."
    )
    return Notice(
        headline=f"{branch} has been red since this merge: {pluralise(len(found.jobs), 'job')} failing",
        body=paragraphs(what, f"Evidence: the next runs failed alike. {found.reason}", advice),
        counts_as="broke_base",
        counted=[f"{found.workflow_id} {name}" for name in found.jobs],
    )
