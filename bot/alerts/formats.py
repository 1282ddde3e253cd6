"""An alert as each kind of channel takes it. Its text can mention nobody, and can make no link."""

import re
from collections.abc import Callable
from typing import Any

from bot.alerts.messages import Alert

DISCORD_LIMIT = 2000
SLACK_LIMIT = 3000  # of one text object

Body = dict[str, Any]


def _slack(alert: Alert) -> Body:
    def escape(text: str) -> str:
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")[: SLACK_LIMIT - 10]

    def section(text: str, *, is_markup: bool) -> Body:
        style = dict(type="mrkdwn", verbatim=True) if is_markup else dict(type="plain_text", emoji=False)
        return dict(type="section", text=style | dict(text=text))

    links = " · ".join(f"<{escape(url)}|{label}>" for label, url in alert.links.items())
    blocks = [
        section(escape("\n".join([alert.title, *alert.lines])), is_markup=False),
        *([section(f"```{escape(_unfenced(alert))}```", is_markup=True)] if alert.excerpt else []),
        *([section(links, is_markup=True)] if links else []),
    ]
    return dict(text=escape(alert.title), mrkdwn=False, blocks=blocks, unfurl_links=False)


def _teams(alert: Alert) -> Body:
    def block(text: str, **style: str) -> Body:
        """Unlike a TextBlock, a TextRun is not read as Markdown."""
        return dict(type="RichTextBlock", inlines=[dict(type="TextRun", text=text, **style)])

    card = dict(
        type="AdaptiveCard",
        version="1.4",
        body=[
            block(alert.title, weight="Bolder"),
            *map(block, alert.lines),
            *(block(line, fontType="Monospace") for line in alert.excerpt),
        ],
        actions=[dict(type="Action.OpenUrl", title=label, url=url) for label, url in alert.links.items()],
    )
    return dict(type="message", attachments=[dict(contentType="application/vnd.microsoft.card.adaptive", content=card)])


def _discord(alert: Alert) -> Body:
    def escape(text: str) -> str:
        return re.sub(r"([\\*_~`|<>\[\]#@]|:(?=//)|^-)", r"\\\1", text)

    links = " · ".join(f"[{label}](<{url}>)" for label, url in alert.links.items())
    excerpt = f"```\n{_unfenced(alert)}\n```" if alert.excerpt else ""
    content = "\n".join(filter(None, [f"**{escape(alert.title)}**", *map(escape, alert.lines), excerpt, links]))
    if len(content) > DISCORD_LIMIT and (alert.excerpt or alert.lines):
        longest = "excerpt" if alert.excerpt else "lines"
        return _discord(alert.model_copy(update={longest: getattr(alert, longest)[:-1]}))
    return dict(content=content[:DISCORD_LIMIT], allowed_mentions=dict(parse=[]))


def _json(alert: Alert) -> Body:
    return alert.model_dump(mode="json", exclude={"excerpt"})


def _unfenced(alert: Alert) -> str:
    """Neither Slack nor Discord has a longer fence, or an escape inside one."""
    return "\n".join(alert.excerpt).replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}")


FORMATS: dict[str, Callable[[Alert], Body]] = dict(slack=_slack, teams=_teams, discord=_discord, json=_json)
