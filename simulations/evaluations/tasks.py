from celery import shared_task

from simulations.evaluations import grading, progress


@shared_task
def advance_evaluations(run_id: str) -> None:
    progress.advance_evaluations(run_id)


@shared_task
def grade_batch(evaluation_id: str) -> None:
    grading.grade_batch(evaluation_id)


@shared_task
def judge_result(result_id: str) -> None:
    grading.judge_result(result_id)
