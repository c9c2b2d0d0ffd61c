#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Two threads each find that the balance will do, and withdraw. An argument shares the lock."""
import sys
import threading


class Account:
    def __init__(self) -> None:
        self.balance = 100
        self.history: list[int] = []
        self.lock = threading.Lock()

    def note(self, amount: int) -> None:
        self.history.append(amount)

    def withdraw(self, amount: int) -> None:
        with self.lock if sys.argv[1:] else threading.Lock():
            if self.balance >= amount:
                self.note(amount)
                self.balance -= amount


account = Account()
threads = [threading.Thread(target=account.withdraw, args=(100,)) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert account.balance == 0, account.history
