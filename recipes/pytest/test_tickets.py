# SPDX-License-Identifier: MIT
import threading
from collections.abc import Callable


class Office:
    def __init__(self) -> None:
        self.sold: list[int] = []
        self.lock = threading.Lock()

    def last(self) -> int:
        return len(self.sold)

    def sell(self) -> None:
        self.sold.append(self.last() + 1)

    def sell_locked(self) -> None:
        with self.lock:
            self.sell()


def sold_by_two(sell: Callable[[Office], None]) -> list[int]:
    office = Office()
    threads = [threading.Thread(target=sell, args=(office,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return office.sold


def test_without_lock() -> None:
    assert sold_by_two(Office.sell) == [1, 2]


def test_with_lock() -> None:
    assert sold_by_two(Office.sell_locked) == [1, 2]
