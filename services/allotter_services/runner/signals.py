"""What the signals that the runner gets do to its work."""

import asyncio
import signal
from typing import Protocol

_INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_PASSED_ON = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH)


class Work(Protocol):
    def interrupt(self, number: int) -> None: ...

    def signal(self, number: int) -> None: ...


def relay_signals(work: Work) -> None:
    """Until the event loop closes. The first interruption stops the work, the second kills it, a third the runner."""
    loop = asyncio.get_running_loop()
    received: list[int] = []
    caught = [one for one in _INTERRUPTIONS if one != signal.SIGHUP or signal.getsignal(one) != signal.SIG_IGN]

    def interrupt(number: int) -> None:
        # A closing terminal sends SIGHUP twice, which must not cost the command its grace.
        if number == signal.SIGHUP and received:
            return
        received.append(number)
        work.interrupt(number)
        if len(received) == 2:
            for one in caught:
                loop.remove_signal_handler(one)
                signal.signal(one, signal.SIG_DFL)

    def suspend() -> None:
        work.signal(signal.SIGSTOP)
        loop.remove_signal_handler(signal.SIGTSTP)
        signal.raise_signal(signal.SIGTSTP)  # returns after `fg` or `bg`
        loop.add_signal_handler(signal.SIGTSTP, suspend)
        work.signal(signal.SIGCONT)

    for number in caught:
        loop.add_signal_handler(number, interrupt, number)
    for number in _PASSED_ON:
        loop.add_signal_handler(number, work.signal, number)
    loop.add_signal_handler(signal.SIGTSTP, suspend)
