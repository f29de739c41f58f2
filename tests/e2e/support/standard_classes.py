"""Prints, as JSON, the name under which each class of the standard library would be recorded."""
import importlib
import json
import sys
import warnings

# Importing these does something, or needs a display.
UNWANTED = {"antigravity", "this", "idlelib", "tkinter", "turtle", "turtledemo"}

warnings.simplefilter("ignore")
for name in sys.stdlib_module_names - UNWANTED:
    try:
        if not name.startswith("_"):
            importlib.import_module(name)
    except ImportError:
        pass

classes, pending = {object}, [object]
while pending:
    found = set(type.__subclasses__(pending.pop())) - classes
    classes |= found
    pending += found
names = {f"{each.__module__}.{each.__qualname__.replace('.', '::')}" for each in classes}
print(json.dumps(sorted(name.removeprefix("builtins.") for name in names)))
