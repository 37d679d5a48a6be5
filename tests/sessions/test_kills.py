"""SIGKILL of the proxy repeats no effect and forgets no label. PLANGATE_KILLS sets how many there are."""

import contextlib
import os
import random
import re
import threading
from collections import Counter

from running.shop import wait_until

from .agent import Agent, Gone
from .office import SSN

KILLS = int(os.environ.get("PLANGATE_KILLS", "20"))


class Resender:
    """Sends a call until it has its answer, as a client does, while its proxy is killed at random."""

    def __init__(self, shop):
        self.shop, self.random, self.tally = shop, random.Random(14), Counter()
        self.agent = self.session = None

    def ask(self, session, tool, **arguments):
        while True:
            if self.agent is None or session != self.session:
                self.connect(session)
            reaper = threading.Timer(self.random.uniform(0, 0.06), self.agent.kill)
            reaper.start()
            answer = None
            with contextlib.suppress(Gone):
                answer = self.agent.ask(tool, **arguments)
            reaper.cancel()
            reaper.join()
            if self.agent.process.poll() is not None:
                self.tally["kills"] += 1
                self.tally["kills before the answer"] += answer is None
                self.agent = None
                wait_until(self.shop.is_quiet)
            if answer and (doubtful := re.search(r"plangate status (\w+)", answer[1])):
                word = "--done" if arguments["n"] in self.shop.booked() else "--retry"
                self.shop.text("resolve", doubtful[1], "call", word)
                self.tally[word] += 1
            elif answer:
                return answer

    def connect(self, session):
        if self.agent:
            self.agent.leave()
        self.agent, self.session = Agent(self.shop, "--session", session), session


def test_kills_at_random_moments(shop):
    shop.environment["OFFICE_LINGER"] = "0.005"
    client, n = Resender(shop), 0
    while client.tally["kills before the answer"] < KILLS:
        n += 1
        session = f"s{n // 3}"
        assert SSN in client.ask(session, "get_customer")[1]
        assert not client.ask(session, "save_note", n=n)[0]
        assert "sensitive_data_exposure" in client.ask(session, "send_email", to="x@example.net", body=SSN)[1]
    assert shop.booked() == list(range(1, n + 1)) and len(shop.ledger()) == n
    shop.text("verify")
    print(dict(client.tally))
