"""Writes a database with the tables of the Ascend PyTorch profiler.

    ascend_database.py PATH PID < [[tid, start, end, name], ...]

Times are nanoseconds after a date, which makes them too large for a double.
"""

import json
import sqlite3
import sys

DATE_NS = 1_700_000_000_000_000_001


def main(path: str, pid: int) -> None:
    calls = json.load(sys.stdin)
    names = {name: number for number, name in enumerate(sorted({call[3] for call in calls}))}
    database = sqlite3.connect(path)
    database.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
        CREATE TABLE PYTORCH_API (startNs TEXT, endNs TEXT, globalTid INTEGER, name INTEGER);
    """)
    database.executemany("INSERT INTO STRING_IDS (value, id) VALUES (?, ?)", names.items())
    database.executemany(
        "INSERT INTO PYTORCH_API VALUES (?, ?, ?, ?)",
        [
            (DATE_NS + start, None if end is None else DATE_NS + end, pid << 32 | tid, names[name])
            for tid, start, end, name in calls
        ],
    )
    database.commit()
    database.close()


main(sys.argv[1], int(sys.argv[2]))
