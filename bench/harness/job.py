"""Usage: python -m harness.job MODULE.FUNCTION SETTINGS

Calls a function of `harness.peers` with settings given as JSON. Like bench/api, it leaves its report in job.json.
"""

import importlib
import json
import sys

if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    try:
        timing, value = getattr(importlib.import_module(f"harness.peers.{module}"), function)(**json.loads(sys.argv[2]))
        report = {"wall": timing.wall, "cpu": timing.cpu, "value": value}
    except ModuleNotFoundError as error:
        report = {"missing": f"no Python package {error.name}"}
    with open("job.json", "w") as file:
        json.dump(report, file)
