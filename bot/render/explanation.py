"""Why a job was slower: the lines of its log that gained, cold caches, and the runner's image."""

from bot.model.explanation import ColdCache, Explanation, Stretch
from bot.render.figures import duration, signed_duration
from bot.render.text import bullets, code, join_with_and, link, paragraphs

QUOTE_LIMIT, KEY_LIMIT = 100, 80


def show_explanation(found: Explanation) -> str:
    images = found.images and "The runner's image changed from {} to {}".format(*map(code, found.images))
    cost = f", which cost {duration(found.cache_seconds)}" if found.cache_seconds >= 1 else ""
    caches = found.caches and f"Cold cache{cost}: {'; '.join(map(_describe_cache, found.caches))}"
    return paragraphs(
        f"**Where the time went** in {code(found.job, 60)}, against {link('a usual run', found.usual_url)}:",
        bullets([*map(_describe_stretch, found.stretches), caches or "", images or ""]),
    )


def _describe_stretch(stretch: Stretch) -> str:
    count, gain = stretch.last_line - stretch.first_line + 1, stretch.seconds - stretch.usual_seconds
    figures = f"{duration(stretch.usual_seconds)} → {duration(stretch.seconds)}"
    what = f"new work of {duration(stretch.seconds)}" if stretch.is_new else figures
    place = link(f"step {code(stretch.step, 50)}" if stretch.step else "the log", stretch.url)
    quotes = join_with_and(stretch.quotes, lambda quote: code(quote.text, QUOTE_LIMIT))
    if count == 1:
        lines = quotes and f", up to the line {quotes}"
    else:
        are_most = sum(quote.seconds for quote in stretch.quotes) >= gain / 2
        lines = f", over {count:,} lines" + (quotes and f"{', mostly' if are_most else ' such as'} {quotes}")
    return f"**{signed_duration(gain)}** in {place} ({what}){lines}"


def _describe_cache(cache: ColdCache) -> str:
    if cache.hit_rates:
        outcome = "{} hit {:.0%} of the time (usually {:.0%})".format(cache.tool, *cache.hit_rates[::-1])
    elif cache.is_partial:
        outcome = f"only the older {code(cache.key, KEY_LIMIT)} was restored"
    else:
        name = code(cache.key, KEY_LIMIT) if cache.key else f"the {code(cache.tool)} cache" if cache.tool else "a cache"
        is_changed = cache.usual_key not in ("", cache.key)
        outcome = f"{name} was not found" + (f" (usually {code(cache.usual_key, KEY_LIMIT)})" if is_changed else "")
    return outcome + (f", **on each of the last {cache.pushes} pushes**" if cache.pushes > 1 else "")
