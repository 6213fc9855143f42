"""Runs cells on this machine, a stage at a time, so that all workers stay busy until the end."""

import contextlib
import itertools
import queue
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ..planning.job import Job
from ..store.folders import SAMPLES
from ..work import PREPARATION, PROJECTION
from .progress import Monitor
from .resources import Slot
from .worker import Worker

POLL_SECONDS = 0.25


class Task(NamedTuple):
    """Scores come before new fits, so that cells finish, and reach the report, one after another."""

    is_fit: bool
    order: int
    job: Job | None
    stage: str


def run_locally(jobs: Sequence[Job], slots: Sequence[Slot], monitor: Monitor, *, project: bool) -> None:
    """`project` has the workers prepare the report's t-SNE panels too."""
    waiting: queue.PriorityQueue[Task] = queue.PriorityQueue()
    events: queue.Queue[tuple[Task, dict[str, str] | None]] = queue.Queue()
    order = itertools.count()

    def submit(job: Job, stages: list[str]) -> int:
        for stage in stages:
            waiting.put(Task(stage == SAMPLES, next(order), job, stage))
        return len(stages)

    first_seed = min(job.cell.seed for job in jobs)
    prepared: set[tuple[str, int]] = set()

    def after_sampling(job: Job) -> list[str]:
        stages = [scoring.key for scoring in job.scorings]
        if stages and (job.cell.data, job.cell.seed) not in prepared:
            prepared.add((job.cell.data, job.cell.seed))
            stages += [PREPARATION] * min(len(slots) - 1, job.scorings[0].trials - 1)
        return stages + [PROJECTION] * (project and job.cell.seed == first_seed)

    open_tasks = 0
    for job in jobs:
        stages = job.unfinished()
        open_tasks += submit(job, [SAMPLES] if SAMPLES in stages else stages)
    lanes = [_Lane(slot, waiting, events) for slot in slots]
    try:
        for lane in lanes:
            lane.start()
        while open_tasks:
            monitor.tick()
            try:
                (_, _, sent, stage), failures = events.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            assert sent is not None
            if failures is None:
                monitor.started(sent, stage)
                continue
            open_tasks -= 1
            if stage == SAMPLES and not failures:
                open_tasks += submit(sent, after_sampling(sent))
            monitor.ended(sent, stage, failures.get(stage))
    finally:
        for lane in lanes:
            lane.stopping.set()
        for index, lane in enumerate(lanes):
            waiting.put(Task(False, -1 - index, None, ""))
            lane.kill_workers()
        for lane in lanes:
            if lane.is_alive():
                lane.join()


class _Lane(threading.Thread):
    """Feeds one slot's worker. It posts (task, None) as a task starts, and (task, failures) as it ends."""

    def __init__(
        self,
        slot: Slot,
        waiting: "queue.PriorityQueue[Task]",
        events: "queue.Queue[tuple[Task, dict[str, str] | None]]",
    ) -> None:
        super().__init__(daemon=True)
        self.slot, self.waiting, self.events = slot, waiting, events
        self.stopping = threading.Event()
        self.workers: dict[bool, Worker] = {}
        self.workers_lock = threading.Lock()

    def run(self) -> None:
        while (task := self.waiting.get()).job is not None and not self.stopping.is_set():
            self.events.put((task, None))
            self.events.put((task, self._attempt(task.job, task.stage)))
        for worker in self.workers.values():
            worker.close()

    def _attempt(self, job: Job, stage: str) -> dict[str, str]:
        # A user's model gets a process to itself, so that nothing it does can reach another cell.
        private = stage == SAMPLES and job.runs_users_code
        try:
            failures = self._worker(private).complete(job, [stage])
        except Exception as error:
            failures = {stage: str(error)}
            # Ctrl-C can end a worker that is still starting, just before the run hears of it.
            if not self.stopping.wait(POLL_SECONDS):
                job.folder.record_failure(stage, str(error))
        # After a fault a worker's state is unknown: a CUDA error, for one, is permanent.
        if private or failures:
            with self.workers_lock, contextlib.suppress(KeyError):
                self.workers.pop(private).close()
        return failures

    def _worker(self, private: bool) -> Worker:
        with self.workers_lock:
            if self.stopping.is_set():
                raise ChildProcessError("The run was stopped.")
            if private not in self.workers or not self.workers[private].alive:
                self.workers[private] = Worker(self.slot)
            return self.workers[private]

    def kill_workers(self) -> None:
        with self.workers_lock:
            for worker in self.workers.values():
                worker.kill()
