"""Storing the judgements that came with an imported file."""

from collections.abc import Iterable

from simulations.reviews import labels
from simulations.reviews.authors import file_author
from simulations.reviews.models import Annotation


def store_imported(annotations: Iterable[Annotation]) -> None:
    """Call inside a write transaction, with unsaved rows that name their author in `author_name` alone.

    What one author says twice of one thing becomes one annotation, which keeps every label and comment.
    """
    merged: dict[tuple[object, ...], Annotation] = {}
    for each in annotations:
        author = file_author(each.author_name)
        each.author_id, each.author_name = author.id, author.name
        first = merged.setdefault((each.conversation_id, each.turn_id, each.tool_call_id, author.id), each)
        first.labels = list(dict.fromkeys(labels.canonical(label) for label in [*first.labels, *each.labels]))
        if each.comment not in first.comment:
            first.comment = f"{first.comment}\n\n{each.comment}".strip()
        if each.verdict != first.verdict:
            first.verdict = Annotation.Verdict.UNSURE
    Annotation.objects.bulk_create(merged.values(), batch_size=500)
