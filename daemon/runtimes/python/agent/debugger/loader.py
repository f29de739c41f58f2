"""Loads the debugger's modules beside the job's own, with neither seeing the other.

They get a copy of the builtins, and can import only each other and what every Python has loaded
already: a real import would run the job's import hooks, and wait for locks that it holds.
"""


def load(bundle: bytes, modules: dict, native: dict) -> object:
    """`bundle` has names and sources, each before its users, with a NUL after each."""
    module_type = type(modules["sys"])
    known = {name: modules[name] for name in ("sys", "posix", "_thread", "_weakref")}
    for name, members in ("native", native), ("__future__", {"annotations": None}):
        known[name] = module_type(name)
        vars(known[name]).update(members)
    builtins = {**vars(modules["builtins"]), "__import__": lambda name, *_: known[name]}
    parts = bundle.split(b"\0")
    for name, source in zip(map(bytes.decode, parts[::2]), parts[1::2]):
        module = known[name] = module_type(name)
        module.__builtins__ = builtins
        exec(compile(source, f"<wick {name}>", "exec", dont_inherit=True), vars(module))
    return module
