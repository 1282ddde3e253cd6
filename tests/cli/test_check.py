from pathlib import Path


def test_every_mistake_is_named(terminal):
    prices = "".join(f"  runner-{n}: 0,0{n}\n" for n in range(12))
    Path("ci.yml").write_text(f'coment: always\n"\\e[2Jx": 1\nignore:\n  jobs: *-nightly\nprices:\n{prices}')
    result = terminal("check", "ci.yml")
    keys = [line.split(": ")[1] for line in result.out.splitlines()]
    assert (result.status, keys) == (1, ["coment", "x", "ignore.jobs", *(f"prices.runner-{n}" for n in range(12))])
    assert 'ci.yml: coment: There is no such setting. Did you mean "comment"?' in result.out


def test_a_good_file_passes_and_a_missing_one_fails(terminal):
    Path("ci.yml").write_text("locked: [logs]\nlogs: false\n", "utf-16")
    result = terminal("check", "ci.yml")
    assert (result.status, result.out) == (0, "ci.yml: no mistakes\n")
    assert "'absent.yml' cannot be read" in terminal("check", "absent.yml").failure
