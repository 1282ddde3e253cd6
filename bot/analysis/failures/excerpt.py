"""The few lines of a failed step that say why it failed.

Each line scores by its form, and by how close it stands to the failure. The best lines are shown, and a failed test
is followed by its assertion.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

from bot.analysis.failures.output import Output
from bot.analysis.failures.signals import Signal

EXCERPT_LINES = 8

RED_BONUS, ANNOTATION_BONUS = 2, 3
# A line gains NEAR_BONUS just above an exit code or the step's end, and half of that HALF_DISTANCE lines higher.
NEAR_BONUS, HALF_DISTANCE = 4, 8
# Errors of one form this close together are a series. Its first is the likeliest root, and scores as its last does.
SERIES_GAPS = {Signal.FAILED_TEST: 200, Signal.DIAGNOSTIC: 200, Signal.EXCEPTION: 200, Signal.ERROR: 1}
# What a line loses for each line of its form that is shown already.
REPEAT_PENALTY = 1.5
# A line that scores this much less than the best would only distract from it.
MAX_SCORE_GAP = 8
# Bounds on the work for a log that says the same thing thousands of times.
MAX_PER_FORM, MAX_NAMESAKES = 300, 20


def choose_lines(output: Output) -> list[int]:
    """The indexes of the lines to show, the most telling first."""
    scores = _score_lines(output)
    queues = _queue_by_form(output, scores)
    chosen: list[int] = []
    shown: Counter[Signal] = Counter()
    while len(chosen) < EXCERPT_LINES and (waiting := [signal for signal, queue in queues.items() if queue]):
        signal = max(waiting, key=lambda signal: scores[queues[signal][-1]] - REPEAT_PENALTY * shown[signal])
        index = queues[signal].pop()
        if _repeats(output, index, chosen):
            continue
        if signal == Signal.FAILED_TEST:
            index = _find_fullest(output, index, queues[signal])
        context = output.find_context(index) if not chosen or signal == Signal.FAILED_TEST else []
        shown[signal] += 1
        for line in [index, *context, *(output.find_values(context[-1]) if context else ())]:
            if not _repeats(output, line, chosen):
                chosen.append(line)
    # "45 failed" tells how much more there is.
    summaries = [index for index in scores if output.signal(index) == Signal.SUMMARY and len(output.words(index)) > 1]
    if summaries and (summary := max(summaries, key=scores.__getitem__)) not in chosen[:EXCERPT_LINES]:
        chosen[EXCERPT_LINES - 1 :] = [summary]
    return chosen[:EXCERPT_LINES]


def _queue_by_form(output: Output, scores: Mapping[int, float]) -> dict[Signal, list[int]]:
    """The lines that are worth showing, the best last."""
    ranked = sorted(scores, key=lambda index: (scores[index], -index))
    queues: dict[Signal, list[int]] = defaultdict(list)
    # Beside a line that names the fault, ordinary output adds nothing.
    weakest = Signal.MENTION if ranked and output.signal(ranked[-1]) >= Signal.LOCATED else Signal.FRAME
    for index in ranked:
        if scores[index] >= scores[ranked[-1]] - MAX_SCORE_GAP and output.signal(index) >= weakest:
            queues[output.signal(index)].append(index)
    return {signal: queue[-MAX_PER_FORM:] for signal, queue in queues.items()}


def _score_lines(output: Output) -> dict[int, float]:
    scores: dict[int, float] = {}
    exit_at = len(output.lines)
    next_of_form: dict[Signal, int] = {}
    for index in reversed(output.candidates):
        line, signal = output.lines[index], output.signal(index)
        if signal == Signal.EXIT:
            exit_at = index
        elif signal > Signal.EXIT:
            nearness = HALF_DISTANCE / (HALF_DISTANCE + exit_at - index - 1)
            score = signal + NEAR_BONUS * nearness + RED_BONUS * line.red + ANNOTATION_BONUS * line.annotated
            following = next_of_form.get(signal)
            if following and following - index <= SERIES_GAPS.get(signal, 0):
                score = max(score, scores[following])
            scores[index], next_of_form[signal] = score, index
    return scores


def _find_fullest(output: Output, test: int, others: Sequence[int]) -> int:
    """A test is named as it fails, above its details and in the summary. One of those may have its message too."""
    name = max(sorted(output.words(test)), key=len, default="")
    namesakes = islice((other for other in others if name in output.lines[other].text), MAX_NAMESAKES)
    fuller = (other for other in namesakes if output.words(test) < output.words(other))
    return next(fuller, test)


def _repeats(output: Output, index: int, chosen: Sequence[int]) -> bool:
    return any(output.words(index) <= output.words(other) for other in chosen)
