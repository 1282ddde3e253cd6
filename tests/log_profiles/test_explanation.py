"""Two logs of one job, and where the later one's extra time went."""

import random
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot import Job
from bot.log_profiles import store
from bot.log_profiles.explanation import ProfiledJob, explain
from bot.log_profiles.profile import MAX_LINES, LogTooLong, Profiler, read_profile
from bot.render.explanation import show_explanation
from tests.log_profiles.logs import CRATES, HIT, build, cold_build, miss, printing, suites

URL = "https://github.com/acme/shop/actions/runs/1/job/2"


def compare(usual, now):
    def profile(job):
        return ProfiledJob(Job(name=job.name, seconds=job.seconds, steps=job.steps, url=URL), read_profile(job.log))

    return explain(profile(usual), profile(now))


def quoted(found):
    return [quote.text for stretch in found.stretches for quote in stretch.quotes]


def test_the_line_that_gained_with_its_step_figures_and_link():
    [stretch] = compare(build(), build(tests=suites(ledger=400))).stretches
    assert (stretch.step, stretch.usual_seconds, stretch.seconds, stretch.is_new) == ("Test", 40, 400, False)
    assert ([one.text for one in stretch.quotes], stretch.url) == (["ok  shop/ledger  400.000s"], f"{URL}#step:3:8")


def test_new_work_is_one_stretch_and_called_new():
    [stretch] = compare(build(), build(compiling=CRATES)).stretches
    assert (stretch.is_new, stretch.seconds, stretch.last_line - stretch.first_line) == (True, 600, 99)


@pytest.mark.parametrize("seed", range(5))
def test_another_order_and_other_numbers_hide_nothing(seed):
    def parallel(dice, **slow):
        names = [f"{a}{b}" for a in "ghijklmnop" for b in "qrstuvwxyz"]
        took = {name: (1 + n % 9) * dice.uniform(0.9, 1.1) for n, name in enumerate(names)} | slow
        dice.shuffle(names)
        lines = [(took[name], f"[{n}/100] {name}.o {dice.getrandbits(64):x}") for n, name in enumerate(names)]
        return printing({"Make": lines})

    [text] = quoted(compare(parallel(random.Random(seed)), parallel(random.Random(seed + 9), kw=200)))
    assert " kw.o " in text


def test_a_slowdown_of_every_line_is_the_whole_stretch():
    def run(each):
        return printing({"Test": [(each, f"test_case[{n}] PASSED") for n in range(3000)]})

    [stretch] = compare(run(0.2), run(0.26)).stretches
    assert (stretch.usual_seconds, stretch.seconds) == (pytest.approx(600, abs=5), pytest.approx(780, abs=5))


def test_a_reworded_line_is_no_gain():
    def run(folder, ledger):
        return printing({"Test": [(1, "starting"), (300, f"used /tmp/{folder}"), *suites(ledger=ledger)]})

    assert quoted(compare(run("Xyz", 40), run("Qrs", 200))) == ["ok  shop/ledger  200.000s"]


def test_a_silence_at_the_end_of_a_step_is_told_by_its_last_words():
    def run(silence):
        return printing({"Start": [(1, "waiting for the database"), (silence, "")], "Test": suites()})

    found = compare(run(5), run(300))
    assert (found.stretches[0].step, quoted(found)) == ("Start", ["waiting for the database"])


def test_logs_that_differ_by_noise_say_nothing():
    assert not compare(build(), build(tests=suites(ledger=44, search=38))).says_anything


def test_another_image_is_named():
    found = compare(build(), build(image="20261222.4.0"))
    assert found.images == ("ubuntu-24.04 20261201.1.0", "ubuntu-24.04 20261222.4.0")


@pytest.mark.parametrize(
    ("usual", "now", "words"),
    [
        (
            "Cache restored from key: a-1f",
            "Cache not found for input keys: a-2e, a-",
            "`a-2e` was not found (usually `a-1f`)",
        ),
        ("Cache hit for: a-1f", "Cache hit for restore-key: a-0c", "only the older `a-0c`"),
        ("Cache restored from key: node-cache-npm-1f", "npm cache is not found", "the `npm` cache was not found"),
        ("Cache restored from key: setup-go-1f", "Cache is not found", "a cache was not found"),
        (
            "uv cache restored from GitHub Actions cache with key: uv-1f",
            "No GitHub Actions cache found for key: uv-2e",
            "`uv-2e` was not found",
        ),
        ('Restored from cache key "v0-1f" full match: true.', "No cache found.", "a cache was not found"),
        (
            'Restored from cache key "v0-1f" full match: true.',
            'Restored from cache key "v0-0c" full match: false.',
            "older",
        ),
        ("  Hits:  950 / 1000 (95.00 %)", "  Hits:   20 / 1000 ( 2.00 %)", "ccache hit 2% of the time (usually 95%)"),
        ("cache hit rate   95.10 %", "cache hit rate    2.00 %", "ccache hit 2%"),
        ("Cache hits rate   95.10 %", "Cache hits rate   2.00 %", "sccache hit 2%"),
        ("50 actionable tasks: 5 executed, 45 from cache", "50 actionable tasks: 50 executed", "Gradle hit 0%"),
        (" Cached:    9 cached, 10 total", " Cached:    1 cached, 10 total", "Turborepo hit 10%"),
    ],
)
def test_each_tools_words_for_a_cold_cache(usual, now, words):
    before, after = (printing({"Set up": [(1, line)]}) for line in (usual, now))
    assert words in show_explanation(compare(before, after))
    assert not compare(after, after).caches and not compare(after, before).caches


def test_a_cold_cache_explains_building_and_not_testing():
    found = compare(build(), cold_build(tests=suites(ledger=300, forecasts=200)))
    assert {step.name: step.cache_seconds for step in found.steps} == dict(Restore=0, Compile=600, Test=0)
    assert [text.split()[1] for text in quoted(found)] == ["shop/ledger", "shop/forecasts"]


def test_building_and_testing_in_one_step_are_told_apart():
    def run(cache, *lines):
        return printing({"Restore": cache, "cargo test": [*lines]})

    found = compare(run(HIT, *suites()), run(miss(), *CRATES, *suites(accounts=300)))
    assert (found.cache_seconds, quoted(found)) == (600, ["ok  shop/accounts  300.000s"])


def test_a_cache_of_packages_explains_no_build():
    def run(cache, install, bundle):
        steps = {"npm ci": [(install, "added 900 packages")], "npm run build": [(bundle, "built the bundle")]}
        return printing({"actions/setup-node@v4": [(1, cache)], **steps})

    found = compare(run("Cache restored from key: node-npm-1f", 10, 60), run("npm cache is not found", 110, 400))
    assert (found.cache_seconds, quoted(found)) == (100, ["built the bundle"])


@pytest.mark.parametrize("script", ["mvn -B clean install", "pip install -e . && python run_all.py"])
def test_a_step_that_installs_may_do_more_than_that(script):
    def run(cache, download, checks):
        lines = [(download, "Downloaded from central: junit.jar"), (0, "Started"), (checks, "shop.LedgerIT is done")]
        return printing({"actions/setup-java@v4": [(1, cache)], script: lines})

    found = compare(run("Cache restored from key: java-maven-1f", 1, 300), run("maven cache is not found", 21, 900))
    assert found.cache_seconds == 20


def test_a_cold_cache_explains_neither_earlier_work_nor_a_new_step():
    usual = printing({"Tools": CRATES[:5], "Restore": HIT})
    assert not compare(usual, printing({"Tools": CRATES, "Restore": miss()})).cache_seconds
    assert not compare(usual, printing({"Tools": CRATES[:5], "Restore": miss(), "Docs": CRATES[5:]})).cache_seconds


def test_a_compiler_cache_explains_the_lines_before_its_summary():
    def run(each, hits):
        objects = [(each, f"Building CXX object {n}.o") for n in range(100)]
        return printing({"Make": objects, "Stats": [(0, f"  Hits: {hits} / 100")]})

    assert compare(run(0.1, 98), run(5.1, 3)).cache_seconds == pytest.approx(500, abs=1)


@pytest.mark.parametrize(
    ("lines", "secret"),
    [
        ([(500, "fetched with gh\x1b[1mp_" + "x7Qp" * 9)], "x7Qp"),
        ([(500, "x" * 170 + " https://bob:hunter2hunter2hunter2hunter2@example.com")], "hunter2"),
        ([(0, "-----BEGIN PRIVATE KEY-----"), (500, "c2VjcmV0"), (0, "-----END PRIVATE KEY-----")], "c2VjcmV0"),
    ],
)
def test_no_secret_is_quoted(lines, secret):
    found = compare(build(), build(tests=[*suites(), *lines]))
    assert found.stretches and secret not in repr(found)


def test_a_stored_profile_has_only_the_text_that_was_quoted():
    profile = read_profile(cold_build().log)
    [line] = [line for line, text in profile.quotes.items() if "ledger" in text]
    stored = store.decode(store.encode(profile, [line]))
    assert stored.quotes == {line: profile.quotes[line]}
    assert (stored.lines == profile.lines).all() and stored.caches == profile.caches


@pytest.mark.parametrize("size", [1, 7, 100])
def test_the_size_of_the_pieces_changes_no_line(size):
    log = replace(build(), started=datetime(2026, 12, 31, 23, 55, tzinfo=UTC)).log + b"no timestamp \xff\r\nthe end"
    profiler = Profiler()
    for start in range(0, len(log), size):
        profiler.feed(log[start : start + size])
    lines = profiler.finish().lines
    assert (lines == read_profile(log).lines).all()
    assert lines["seconds"].sum() == build().seconds


@pytest.mark.parametrize("log", [b"", b"\n", b"\0\xff" * 99, b"9999-99-99T99:99:99.9999999Z ##[group]Run "])
def test_a_log_that_is_no_log_explains_nothing(log):
    odd, job = read_profile(log), Job(name="test", seconds=60)
    assert not explain(ProfiledJob(job, read_profile(build().log)), ProfiledJob(job, odd)).stretches
    assert not explain(ProfiledJob(job, odd), ProfiledJob(job, odd)).says_anything


@pytest.mark.parametrize(
    "piece", [b"x" * 2**20, (b"2026-01-01T00:00:00.0000000Z " + b"x" * 994 + b"\n") * 1024], ids=["one line", "many"]
)
def test_memory_stays_far_below_the_size_of_the_log(piece):
    profiler = Profiler()
    tracemalloc.start()
    for _ in range(50):
        profiler.feed(piece)
    profiler.finish()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 15 * 2**20


def test_too_many_lines_are_refused():
    with pytest.raises(LogTooLong):
        Profiler().feed(b"\n" * (MAX_LINES + 2))
