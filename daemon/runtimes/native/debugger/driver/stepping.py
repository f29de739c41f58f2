"""A step is a goal, since the job may halt for other reasons on the way to it."""

from __future__ import annotations

import gdb

from .places import is_library_source, is_own, stack

# Library code is stepped through for this long, in case it calls back into the program.
MOST_LIBRARY_STEPS = 60


def line_of(frame: gdb.Frame) -> tuple[str, int]:
    place = frame.find_sal()
    return (place.symtab.filename if place.symtab else "", place.line)


class Step:
    def __init__(self, kind: str, origin: gdb.Frame) -> None:
        self.kind = kind
        self.thread = gdb.selected_thread()
        self.origin = origin
        self.line = line_of(origin)
        self.began_in_own_code = is_own(origin.find_sal())
        self.library_steps = MOST_LIBRARY_STEPS
        self.return_address = 0
        self.has_begun = False

    def has_just_returned(self) -> bool:
        """Whether it has come out of a call, whose line is then the one to show."""
        return (
            gdb.selected_thread() == self.thread and gdb.newest_frame().pc() == self.return_address
        )

    def leave(self, frame: gdb.Frame, is_goal: bool) -> str:
        caller = frame.older()
        if caller is None:
            return "continue"
        if is_goal and frame.type() != gdb.INLINE_FRAME:
            self.return_address = caller.pc()
        frame.select()
        return "finish"

    def next_command(self) -> str | None:
        """What gdb is to do now, or None at the goal. After "continue" there is no goal."""
        if not self.thread.is_valid():
            return "continue"
        self.thread.switch()
        newest = gdb.newest_frame()
        newest.select()
        has_begun, self.has_begun = self.has_begun, True
        if newest == self.origin:
            return self.within_origin(has_begun)
        if self.origin.is_valid():
            return self.within_callee(newest)
        return None if is_own(newest.find_sal()) else self.back_to_own_code("continue")

    def within_origin(self, has_begun: bool) -> str | None:
        if not self.began_in_own_code:
            if (
                has_begun
                and self.kind != "out"
                and not any(is_own(frame.find_sal()) for frame in stack())
            ):
                return None
            return self.back_to_own_code({"into": "stepi", "over": "nexti"}.get(self.kind))
        if self.kind == "out":
            return self.leave(self.origin, is_goal=True)
        line = line_of(self.origin)
        if line[1] and line != self.line and is_own(self.origin.find_sal()):
            return None
        return "step" if self.kind == "into" else "next"

    def within_callee(self, newest: gdb.Frame) -> str | None:
        place = newest.find_sal()
        if self.kind == "into" and is_own(place):
            return None if place.line else "step"
        if (
            self.kind == "into"
            and place.symtab
            and is_library_source(place.symtab)
            and self.library_steps
        ):
            self.library_steps -= 1
            return "step"
        return self.leave(self.origin.newer(), is_goal=False)

    def back_to_own_code(self, otherwise: str | None) -> str:
        own = next((frame for frame in stack() if is_own(frame.find_sal())), None)
        if own is not None:
            return self.leave(own.newer(), is_goal=True)
        return otherwise or self.leave(gdb.newest_frame(), is_goal=True)
