"""The faults, and the timeline on which they and the work arrive. One thread does it all, so restarts never overlap."""

import random
import sched
import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

import psutil

from grillo_tasks.beats.registry import LEDGERS
from tests.chaos.plan import HOST_FAULTS, PAUSE
from tests.chaos.points import FAULT_POINTS, LAST_WORDS, arm

MODEL_FAULTS = ("model_fails", "model_hangs", "model_429")
CHAT_FAULTS = ("chat_fails", "chat_takes_and_fails", "chat_hangs", "chat_429")
AIM_SECONDS, CHAT_OUTAGE = 2, 4
ROUTES = {ledger.task: ledger.queue for ledger in LEDGERS}


class Storm:
    """Each fault's method gives whether it landed on work in flight."""

    def __init__(self, fleet, host, outside, workers, beats, seed):
        self.fleet, self.host, self.outside, self.workers, self.beats = fleet, host, outside, workers, beats
        self.rng = random.Random(f"{seed} storm")
        self.seed = seed
        self.timeline = sched.scheduler()
        self.dealt, self.landed = Counter(), Counter()
        self.paused, self.edited_days = set(), set()
        self.deaths = []
        self.cut_short = defaultdict(set)
        """The attempts of each (ledger, id) that were running when a worker was killed or paused."""
        self.blackouts = []
        """From when to when Postgres or a chat server was away."""
        self.killed_calls = []
        """The mark of each model call whose worker was killed, and when."""

    def schedule(self, plan):
        self.spread(plan.messages, self.host.add_message, 0, plan.storm)
        self.spread(plan.failures, self.host.add_failure, 0, plan.storm)
        self.spread(plan.storm // 2, partial(self.send, "grillo.compact_now", cycles=100), 0, plan.storm)
        self.timeline.enter(0, 0, partial(self.send, "grillo.compact_now", cycles=100))
        self.timeline.enter(0, 0, partial(self.send, "grillo.sweep"))
        for kind, count in plan.faults.items():
            if kind in MODEL_FAULTS + CHAT_FAULTS:
                for server in self.outside.servers if kind in CHAT_FAULTS else [self.outside.model]:
                    deal = partial(self.outside.dealt[server].append, kind)
                    self.timeline.enter(self.rng.uniform(1, 4), 0, deal)  # One early, before anything can stall.
                    self.spread(count - 1, deal, 0, plan.storm * 0.9)
            elif kind in (*HOST_FAULTS, "die_at_a_point"):  # Early, while there is work to aim at.
                self.spread(count, partial(self.strike, kind), 0.5, plan.storm / 3)
            else:
                end = max(plan.storm - PAUSE + 10, 4) if kind == "pause_worker" else plan.storm
                self.spread(count, partial(self.strike, kind), 2, end)

    def spread(self, count, action, start, end):
        """Once at a random time in each of `count` equal spans."""
        for index in range(count):
            self.timeline.enter(start + (end - start) * (index + self.rng.random()) / count, 0, action)

    def run_for(self, seconds):
        deadline = time.monotonic() + seconds
        while True:
            self.timeline.run(blocking=False)
            self.supervise()
            if time.monotonic() > deadline:
                return
            time.sleep(0.02)

    def finish_host_faults(self):
        """They wait for a model call to land on. The storm can leave none, and the schedule is paused by now."""
        deadline = time.monotonic() + 150
        while any(self.landed[kind] < self.dealt[kind] for kind in HOST_FAULTS) and time.monotonic() < deadline:
            self.send("grillo.observe")
            self.send("grillo.compact_now", cycles=100)
            self.run_for(2)

    def supervise(self):
        """A process that starts while a server is away says so and stops, as it should. No other end is excused."""
        for process in self.fleet.processes:
            if not process.alive:
                if LAST_WORDS in process.output():
                    self.landed["die_at_a_point"] += 1
                    self._note_death(process)
                elif not process.cause().startswith(("GRILLO_DATABASE_URL: ", "GRILLO_REDIS_URL: ")):
                    self.deaths.append(f"{process.name} ended with status {process.wait()}: see its log")
                process.spawn()

    def strike(self, kind, *args):
        self.dealt[kind] += 1
        self.landed[kind] += bool(getattr(self, kind)(*args))

    def send(self, task, *args, **kwargs):
        self.fleet.app.send_task(task, args, kwargs, queue=ROUTES.get(task, "celery"), ignore_result=True)

    # Aiming

    def sends(self, worker):
        """A send has a connection of its own, which lasts no longer."""
        ports = {server.port for server in self.outside.servers}
        with suppress(psutil.Error):
            connections = psutil.Process(worker.pid).net_connections("tcp4")
            return sum(line.status == "ESTABLISHED" and line.raddr.port in ports for line in connections)
        return 0

    def calls(self, worker):
        return len(self.outside.open_calls(worker.name))

    def day_calls(self, worker):
        return sum(call.mark in self.host.days for call in self.outside.open_calls(worker.name))

    def busy(self):
        return any(self.calls(worker) or self.sends(worker) for worker in self.awake())

    def awake(self):
        return [worker for worker in self.workers if worker.alive and worker not in self.paused] or self.workers

    def aim(self, load):
        """The worker with the most of that load, waiting a little for there to be any."""
        deadline = time.monotonic() + AIM_SECONDS
        while not load(worker := max(self.awake(), key=load)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return worker

    def note_running(self):
        for ledger in LEDGERS:
            for row in self.fleet.sql(f"SELECT id, attempt FROM grillo.{ledger.name} WHERE running"):
                self.cut_short[ledger.name, row.id].add(row.attempt)

    # The faults

    def kill_worker(self, load=None):
        worker = self.aim(load or (self.sends if self.dealt["kill_worker"] % 2 else self.calls))
        sends, calls = self.sends(worker), self.outside.open_calls(worker.name)
        worker.kill()
        self._note_death(worker)
        worker.spawn()
        return sends or calls

    def die_at_a_point(self):
        """It lands when a worker gets there."""
        arm(
            self.fleet.folder / "armed",
            list(FAULT_POINTS)[(self.dealt["die_at_a_point"] + self.seed) % len(FAULT_POINTS)],
        )

    def _note_death(self, worker):
        for call in self.outside.open_calls(worker.name):
            call.end = time.time()
            self.killed_calls.append((call.mark, call.end))
        self.note_running()

    def pause_worker(self):
        worker = self.aim(self.day_calls if self.dealt["pause_worker"] % 2 else self.sends)
        worker.pause()
        self.paused.add(worker)
        self.note_running()
        self.timeline.enter(PAUSE, 0, self._resume, [worker])
        return self.calls(worker) or self.sends(worker)

    def _resume(self, worker):
        worker.resume()
        self.paused.discard(worker)

    def kill_beat(self):
        """The one that took the lock last."""
        leader = max(self.beats, key=lambda beat: beat.led_since())
        leader.kill()
        leader.spawn()
        return self.busy()

    def restart_redis(self):
        self.aim(self.calls)
        busy = self.busy()
        self.fleet.valkey.kill()
        time.sleep(self.rng.uniform(0, 1))
        self.fleet.valkey.start()
        return busy

    def evict_schedule(self):
        keys = [key for key in self.fleet.redis.keys("grillo:redbeat:*") if not key.endswith(":lock")]
        return keys and self.fleet.redis.delete(*keys)

    def restart_postgres(self):
        """By SIGKILL and by a fast shutdown, in turn."""
        self.aim(self.sends)
        busy, start = self.busy(), time.time()
        self.fleet.postgres.kill() if self.dealt["restart_postgres"] % 2 else self.fleet.postgres.stop()
        time.sleep(self.rng.uniform(0, 1))
        self.fleet.postgres.start()
        self.blackouts.append((start, time.time()))
        return busy

    def deliver_twice(self):
        """The task of a row that is queued or running, twice at once, and a beat's tick again."""
        self.send(self.rng.choice(["grillo.observe", "grillo.recover"]), scheduled=True)
        leased = [
            (ledger.task, row_id)
            for ledger in LEDGERS
            for row_id in self.fleet.column(f"SELECT id FROM grillo.{ledger.name} WHERE lease_until > now()")
        ]
        for task, row_id in random.sample(leased, min(len(leased), 3)) * 2:
            self.send(task, row_id)
        return leased

    def edit_day(self):
        """The host appends to a day whose summary is being checked, and so is about to be written.

        Each edit takes a day of its own, or one kill could undo them all.
        """
        with self.outside.answering:
            for call in self.outside.open_calls():
                hangs = call.start < time.time() - 2
                if "unsupported" in call.keys and call.mark in self.host.days.keys() - self.edited_days and not hangs:
                    self.edited_days.add(call.mark)
                    return self.host.edit_day(call.mark)
        if self.outside.slow:
            self.timeline.enter(0.2, 0, self._edit_day_later)
        return False

    def _edit_day_later(self):
        self.landed["edit_day"] += bool(self.edit_day())

    def edit_line(self):
        return self._during_a_call("edit_line", self.host.edit_line)

    def forget_chat(self):
        return self._during_a_call("forget_chat", self.host.forget)

    def opt_out(self):
        def stop(chat):
            self.host.line(chat, text="/stop")
            chat.kind = "stopped"

        return self._during_a_call("opt_out", stop)

    def _during_a_call(self, kind, act):
        """On a quiet chat to which nothing has been written yet. The model's answer is kept back until it is done."""
        with self.outside.answering:
            for call in self.outside.open_calls():
                if kind == "opt_out" and "notes" in call.keys:
                    continue  # Only an opt-out during the writing call is left to the gates at the send.
                chat = self.host.chats.get(call.mark)
                if chat and chat.kind == "quiet" and not chat.edited and not self.outside.written[chat.mark]:
                    act(chat)
                    return True
        if self.outside.slow:
            self.timeline.enter(0.2, 0, lambda: self.landed.update({kind: int(self._during_a_call(kind, act))}))
        return False

    def poisoned_prompt(self):
        """The model fails on this one chat for as long as the storm lasts."""
        self.host.add_failure("bad_prompt")
        return self.busy()

    def platform_hangs(self):
        server = self.outside.servers[self.seed % len(self.outside.servers)]
        self.outside.hung[server] = time.time() + 30
        return self.busy()

    def model_outage(self):
        self.aim(self.calls)
        busy = self.outside.open_calls()
        self.outside.model.stop()
        self.timeline.enter(10, 0, self.outside.model.start)
        return busy

    def chat_outage(self):
        server = self.outside.servers[(self.dealt["chat_outage"] - 1) % len(self.outside.servers)]
        busy, start = self.sends(self.aim(self.sends)), time.time()
        server.stop()
        self.blackouts.append((start, time.time() + CHAT_OUTAGE))
        self.timeline.enter(CHAT_OUTAGE, 0, server.start)
        return busy
